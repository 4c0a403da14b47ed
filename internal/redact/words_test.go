package redact

import (
	"strings"
	"testing"
)

func TestMaskWords(t *testing.T) {
	for line, want := range map[string]string{
		"spark.hadoop.fs.s3a.secret.key=abc":            "spark.hadoop.fs.s3a.secret.key=****",
		"--conf=spark.executorEnv.AWS_ACCESS_KEY_ID=a":  "--conf=spark.executorEnv.AWS_ACCESS_KEY_ID=****",
		"spark.driver.extraJavaOptions=-Ddb.password=a": "spark.driver.extraJavaOptions=-Ddb.password=****",
		`{"password":"abc"} hdfs://token-host:8020/a`:   `{"password":**** hdfs://token-host:8020/a`,
		"--password abc --date today":                   "--password **** --date today",
		"https://me:p@ss@index.example/simple":          "https://****@index.example/simple",
		"https://conda.example/t/tk-1/channel":          "https://conda.example/t/****/channel",
		"jdbc:db://h/x?user=a&sig=abc&b=1":              "jdbc:db://h/x?user=a&sig=****&b=1",
		"--keytab a.keytab --master yarn spark.a=b":     "--keytab a.keytab --master yarn spark.a=b",
		// These hold a secret-looking word, but masking them would spoil the command.
		"hdfs://nn/a.zip#tokenizers,abfs://container@account.example/b": "hdfs://nn/a.zip#tokenizers,abfs://container@account.example/b",
		"spark.yarn.dist.archives=tokenizers.zip":                       "spark.yarn.dist.archives=tokenizers.zip",
	} {
		if got := strings.Join(Words(strings.Fields(line)), " "); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
