name: nltk_env
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.11
  - nltk=3.8.1
  - numpy
