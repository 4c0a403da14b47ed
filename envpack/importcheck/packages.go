package importcheck

import "strings"

// usualNames pairs well-known modules with the packages that hold them, where the names differ.
const usualNames = ` sklearn:scikit-learn skimage:scikit-image skopt:scikit-optimize imblearn:imbalanced-learn umap:umap-learn
	cv2:opencv-python-headless PIL:pillow yaml:PyYAML bs4:beautifulsoup4 dateutil:python-dateutil dotenv:python-dotenv
	attr:attrs jwt:PyJWT Crypto:pycryptodome OpenSSL:pyOpenSSL nacl:PyNaCl git:GitPython grpc:grpcio zmq:pyzmq
	psycopg2:psycopg2-binary MySQLdb:mysqlclient mysql:mysql-connector-python bson:pymongo cassandra:cassandra-driver
	kafka:kafka-python snowflake:snowflake-connector-python impala:impyla opensearchpy:opensearch-py ldap:python-ldap
	delta:delta-spark sparknlp:spark-nlp sedona:apache-sedona graphframes:graphframes-py airflow:apache-airflow
	hydra:hydra-core faiss:faiss-cpu fitz:PyMuPDF docx:python-docx pptx:python-pptx magic:python-magic osgeo:GDAL
	snappy:python-snappy slugify:python-slugify serial:pyserial dns:dnspython ruamel:ruamel.yaml mpl_toolkits:matplotlib
	pkg_resources:setuptools distutils:setuptools google.protobuf:protobuf`

// Package returns the usual name of the package that holds the missing module.
func (p Problem) Package() string {
	for _, pair := range strings.Fields(usualNames) {
		if name, ok := strings.CutPrefix(pair, p.Module+":"); ok {
			return name
		}
	}
	return strings.ReplaceAll(p.Module, ".", "-")
}
