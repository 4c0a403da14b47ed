import pandas

__version__ = "1"

TAX_PERCENT = 10


def with_tax(prices: pandas.Series) -> pandas.Series:
    return prices * (100 + TAX_PERCENT) // 100
