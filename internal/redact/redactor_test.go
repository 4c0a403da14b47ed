package redact

import "testing"

func TestRedact(t *testing.T) {
	var r Redactor
	r.Learn("PIP_INDEX_URL=https://me:p%40ssword@host/simple")
	for text, want := range map[string]string{
		"denied for p@ssword":              "denied for ****",
		"git+https://token@host/x.git@v1":  "git+https://****@host/x.git@v1",
		"--proxy me:pw@host:3128":          "--proxy ****@host:3128",
		"https://host/t/tk-1/channel":      "https://host/t/****/channel",
		"https://host/a.whl?sig=1#sha256=": "https://host/a.whl?****#sha256=",
		"lib @ git+file:///repo@main":      "lib @ git+file:///repo@main",
	} {
		if got := r.Redact(text); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
