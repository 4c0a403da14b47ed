package importcheck

import (
	"slices"
	"strings"

	"sparkship/envpack/internal/source"
)

// knownPackages lists well-known modules, each with the package that holds it if that has another name. No other package
// is ever named: anyone may publish one under a name that we would guess.
const knownPackages = ` numpy pandas scipy pyarrow polars duckdb numba numexpr statsmodels sympy networkx matplotlib seaborn plotly
	xgboost lightgbm catboost torch torchvision tensorflow keras jax transformers tokenizers onnxruntime mlflow optuna shap prophet
	nltk spacy gensim joblib cloudpickle dill tqdm requests urllib3 httpx aiohttp certifi boto3 botocore s3fs gcsfs fsspec
	sqlalchemy pymongo pymysql pyodbc redis elasticsearch openpyxl xlrd lxml fastavro h5py xarray shapely geopandas pyproj h3
	pydantic click typer rich jinja2 jsonschema loguru tenacity cryptography paramiko psutil pytz regex six toml tomli ujson orjson
	packaging setuptools pytest kedro pandera omegaconf findspark
	sklearn:scikit-learn skimage:scikit-image skopt:scikit-optimize imblearn:imbalanced-learn umap:umap-learn
	cv2:opencv-python-headless PIL:pillow yaml:PyYAML bs4:beautifulsoup4 dateutil:python-dateutil dotenv:python-dotenv
	attr:attrs attrs jwt:PyJWT Crypto:pycryptodome OpenSSL:pyOpenSSL nacl:PyNaCl git:GitPython grpc:grpcio zmq:pyzmq
	psycopg2:psycopg2-binary MySQLdb:mysqlclient bson:pymongo cassandra:cassandra-driver confluent_kafka:confluent-kafka
	kafka:kafka-python impala:impyla opensearchpy:opensearch-py ldap:python-ldap typing_extensions:typing-extensions
	delta:delta-spark sparknlp:spark-nlp sedona:apache-sedona graphframes:graphframes-py airflow:apache-airflow
	hydra:hydra-core faiss:faiss-cpu fitz:PyMuPDF docx:python-docx pptx:python-pptx magic:python-magic osgeo:GDAL
	snappy:python-snappy slugify:python-slugify serial:pyserial dns:dnspython mpl_toolkits:matplotlib pkg_resources:setuptools
	googleapiclient:google-api-python-client google.protobuf:protobuf google.auth:google-auth google.oauth2:google-auth
	google.api_core:google-api-core google.cloud.storage:google-cloud-storage google.cloud.bigquery:google-cloud-bigquery
	google.cloud.pubsub_v1:google-cloud-pubsub google.cloud.secretmanager:google-cloud-secret-manager
	google.cloud.logging:google-cloud-logging google.cloud.aiplatform:google-cloud-aiplatform
	azure.core:azure-core azure.identity:azure-identity azure.storage.blob:azure-storage-blob
	azure.storage.filedatalake:azure-storage-file-datalake azure.keyvault.secrets:azure-keyvault-secrets
	snowflake.connector:snowflake-connector-python snowflake.snowpark:snowflake-snowpark-python databricks.sdk:databricks-sdk
	mysql.connector:mysql-connector-python ruamel.yaml zope.interface`

// packageOf returns the known package that holds a missing name, and the start of the dotted name that stands for it.
func packageOf(dotted, missing string) (module, name string) {
	for pair := range strings.FieldsSeq(knownPackages) {
		module, name, renamed := strings.Cut(pair, ":")
		if !renamed {
			name = module
		}
		if within(module, dotted) && within(missing, module) {
			return module, name
		}
	}
	return "", ""
}

// within reports whether a dotted name is outer, or lies below it.
func within(outer, name string) bool { return strings.HasPrefix(name+".", outer+".") }

// isShared reports whether a name is a namespace that known packages lie in.
func isShared(name string) bool {
	return slices.ContainsFunc(strings.Fields(knownPackages), func(pair string) bool { return strings.HasPrefix(pair, name+".") })
}

// wanted turns the problem of a missing name into one for each package that the statement needs. In a namespace, as in
// `from google.cloud import bigquery, storage`, the first missing name says nothing of that.
func wanted(problem Problem, statement source.Import) (problems []Problem) {
	names := []string{statement.Module}
	if isShared(statement.Module) && len(statement.Names) > 0 {
		names = nil
		for _, name := range statement.Names {
			names = append(names, statement.Module+"."+name)
		}
	}
	for _, name := range names {
		p := problem
		if module, known := packageOf(name, p.Module); known != "" {
			p.Module, p.Package, p.Own = module, known, false
		} else if isShared(p.Module) {
			p.Module = name
		}
		problems = append(problems, p)
	}
	return problems
}
