package main

import (
	"cmp"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"testing"
)

// sandboxTools has, for each tool, a script that publishes a package in the
// current folder, and one that uses it from mirror.test and prints "got 42".
var sandboxTools = map[string][2]string{
	"gcc": {`true`, `echo 'int printf(const char *, ...); int main() { printf("got %d\n", 42); }' > a.c && gcc a.c && ./a.out`},
	"go": {
		`mkdir -p x.test/m/@v x.test/m@v1.0.0; echo 'module x.test/m' | tee x.test/m/@v/v1.0.0.mod > x.test/m@v1.0.0/go.mod
		echo 'package m; const N = 42' > x.test/m@v1.0.0/m.go; echo '{"Version": "v1.0.0"}' > x.test/m/@v/v1.0.0.info
		python3 -c 'import zipfile, glob; z = zipfile.ZipFile("x.test/m/@v/v1.0.0.zip", "w"); [z.write(f) for f in glob.glob("x.test/m@*/*")]; z.close()'`,
		`go mod init p && echo 'package p; import ("testing"; "x.test/m"); func TestN(t *testing.T) { t.Log("got", m.N) }' > p_test.go &&
		go get x.test/m@v1.0.0 && go test -vet=off -v`,
	},
	"npm": {
		`mkdir package; echo '{"name": "n", "version": "1.0.0"}' > package/package.json; echo 'exports.n = 42' > package/index.js; tar czf n.tgz package
		echo '{"name": "n", "dist-tags": {"latest": "1.0.0"}, "versions": {"1.0.0": {"name": "n", "version": "1.0.0", "dist": {"tarball": "http://mirror.test/n.tgz"}}}}' > n`,
		`echo {} > package.json && npm install n && node -p '"got " + require("n").n'`,
	},
	"python3": {
		`mkdir -p simple/w w-1.dist-info; echo 'n = 42' > w.py; printf 'Metadata-Version: 2.1\nName: w\nVersion: 1\n' > w-1.dist-info/METADATA
		printf 'Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n' > w-1.dist-info/WHEEL; : > w-1.dist-info/RECORD
		python3 -m zipfile -c simple/w/w-1-py3-none-any.whl w.py w-1.dist-info`,
		`python3 -m venv venv && venv/bin/pip install w && venv/bin/python -c 'import w, multiprocessing as m; print("got", m.Pool(1).apply(abs, [w.n]))'`,
	},
	"cargo": {
		`mkdir -p 1 c/1.0.0 c-1.0.0/src; printf '[package]\nname = "c"\nversion = "1.0.0"\n' > c-1.0.0/Cargo.toml; echo 'pub const N: u8 = 42;' > c-1.0.0/src/lib.rs
		tar czf c/1.0.0/download c-1.0.0; echo '{"dl": "http://mirror.test"}' > config.json
		echo '{"name": "c", "vers": "1.0.0", "deps": [], "features": {}, "cksum": "'$(sha256sum < c/1.0.0/download | cut -c-64)'"}' > 1/c`,
		`cargo init --name p && echo 'c = "1"' >> Cargo.toml && echo 'fn main() { println!("got {}", c::N); }' > src/main.rs && cargo build && target/debug/p`,
	},
}

// TestSandboxRunsRealTools takes minutes, since each build starts with no cache.
func TestSandboxRunsRealTools(t *testing.T) {
	if os.Getenv("REIN_TEST_TOOLCHAINS") == "" {
		t.Skip("set REIN_TEST_TOOLCHAINS=1 to run it")
	}
	for tool, scripts := range sandboxTools {
		t.Run(tool, func(t *testing.T) {
			if _, err := exec.LookPath(tool); err != nil {
				t.Skip(err)
			}
			sandboxEach(t, func(t sandboxTrial) {
				t.sh("mkdir -p ~/mirror ~/.cache ~/.npm ~/go/pkg; cd ~/mirror\n" + scripts[0])
				mirror := httptest.NewServer(http.FileServer(http.Dir(t.path("~/mirror")))) // as the user's proxy, it stands for any host
				defer mirror.Close()
				t.put("~/.npmrc", "registry=http://mirror.test/\naudit=false\nupdate-notifier=false\n")
				t.put("~/.config/pip/pip.conf", "[global]\nindex-url = http://mirror.test/simple\ntrusted-host = mirror.test\ndisable-pip-version-check = true\n")
				t.put("~/.config/go/env", "GOPROXY=http://mirror.test\nGOSUMDB=off\nGOFLAGS=-modcacherw\n")
				t.put("~/.cargo/config.toml", "[source.crates-io]\nreplace-with = 'mirror'\n[source.mirror]\nregistry = 'sparse+http://mirror.test/'\n")
				// Where cargo comes from rustup, its toolchain is not in the throw-away home.
				t.setenv("HTTP_PROXY="+mirror.URL, "RUSTUP_HOME="+cmp.Or(os.Getenv("RUSTUP_HOME"), os.Getenv("HOME")+"/.rustup"))
				const caches = "find ~/.cache ~/.npm ~/go ~/.cargo"
				before := t.sh(caches)
				got := t.shellWith([]string{"--allow-net=mirror.test"}, scripts[1]+" && git add -A && git commit -qm built && echo committed")[0]
				t.has(got, "got 42", "committed")
				t.lacks(strings.ToLower(got), "the sandbox")
				equal(t.trial, t.sh(caches), before)
			})
		})
	}
}
