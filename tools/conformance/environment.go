package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

var condaPackages = []string{"opentofu=1.11.5", "terraform-provider-aws=6.46.0", "moto=5.1.22", "flask", "flask-cors"}

// An environment holds the installed tools and a running moto.
type environment struct {
	prefix, workDirectory string
	moto                  *exec.Cmd
	// proxy receives the provider's requests.
	proxy *httptest.Server
}

func startEnvironment(ctx context.Context, prefix, workDirectory string) (*environment, error) {
	prefix, err := filepath.Abs(cmp.Or(prefix, filepath.Join(workDirectory, "conda")))
	if err != nil {
		return nil, err
	}
	if _, err := os.Stat(filepath.Join(prefix, "conda-meta")); err != nil {
		log.Printf("installing %s", strings.Join(condaPackages, " "))
		args := append([]string{"create", "--yes", "--prefix", prefix, "--override-channels", "--channel", "conda-forge"},
			condaPackages...)
		if _, err := captureOutput(exec.CommandContext(ctx, "micromamba", args...)); err != nil {
			return nil, err
		}
	}
	free, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	address := free.Addr().(*net.TCPAddr)
	free.Close()
	env := &environment{prefix: prefix, workDirectory: workDirectory, proxy: httptest.NewServer(newMotoProxy(address.String()))}
	env.moto = env.newCommand(ctx, workDirectory, "moto_server", "--host", address.IP.String(), "--port", fmt.Sprint(address.Port))
	logFile, err := os.Create(filepath.Join(workDirectory, "moto.log"))
	if err != nil {
		return nil, err
	}
	defer logFile.Close()
	env.moto.Stderr = logFile
	if err := env.moto.Start(); err != nil {
		return nil, err
	}
	for range 120 {
		if err = env.resetAccount(ctx); err == nil {
			return env, nil
		}
		time.Sleep(time.Second / 2)
	}
	env.close()
	return nil, fmt.Errorf("moto did not start: %w", err)
}

func (env *environment) close() {
	_ = env.moto.Process.Kill() // moto has no persistent state
	_ = env.moto.Wait()
	env.proxy.Close()
}

// resetAccount deletes everything in moto's account.
func (env *environment) resetAccount(ctx context.Context) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, env.proxy.URL+"/moto-api/reset", nil)
	if err != nil {
		return err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return errors.New("moto: " + response.Status)
	}
	return nil
}

// newCommand prepares one of the tools. It inherits none of the caller's environment, so it has no real credentials.
func (env *environment) newCommand(ctx context.Context, directory, tool string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, filepath.Join(env.prefix, "bin", tool), args...)
	cmd.Dir = directory
	cmd.Env = []string{
		"PATH=" + filepath.Join(env.prefix, "bin"), "HOME=" + env.workDirectory,
		"AWS_ACCESS_KEY_ID=dummy", "AWS_SECRET_ACCESS_KEY=dummy", "AWS_EC2_METADATA_DISABLED=true",
		"AWS_ENDPOINT_URL=" + env.proxy.URL,
		// S3 Control puts the account before the host name. As a proxy, moto gets those requests too.
		"HTTP_PROXY=" + env.proxy.URL, "HTTPS_PROXY=" + env.proxy.URL,
		"MOTO_IAM_LOAD_MANAGED_POLICIES=true", "TF_INPUT=0", "TF_LOG=error", "TF_LOG_PATH=errors.log",
	}
	// An interrupt lets OpenTofu stop its providers.
	cmd.Cancel, cmd.WaitDelay = func() error { return cmd.Process.Signal(os.Interrupt) }, 30*time.Second
	return cmd
}

// listVersions returns the name and version of each pinned tool.
func (env *environment) listVersions() []string {
	var found []string
	for _, spec := range condaPackages {
		name, _, pinned := strings.Cut(spec, "=")
		records, _ := filepath.Glob(filepath.Join(env.prefix, "conda-meta", name+"-[0-9]*.json"))
		if pinned && len(records) > 0 {
			version, _, _ := strings.Cut(strings.TrimPrefix(filepath.Base(records[0]), name+"-"), "-")
			found = append(found, name+" "+version)
		}
	}
	return found
}
