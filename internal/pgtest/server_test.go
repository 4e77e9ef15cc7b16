package pgtest

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"
)

func TestAServerDoesNotOutliveAKilledProcess(t *testing.T) {
	if os.Getenv("PGTEST_VICTIM") != "" {
		s, _ := Own(t)
		fmt.Println(s.Addr(), s.dir)
		self, _ := os.FindProcess(os.Getpid())
		_ = self.Kill()
		select {}
	}
	_, err := findPrograms()
	require(t, err)
	victim := exec.Command(os.Args[0], "-test.run", t.Name())
	victim.Env = append(os.Environ(), "PGTEST_VICTIM=1")
	printed, _ := victim.Output()
	address, dir, _ := strings.Cut(strings.TrimSpace(string(printed)), " ")
	if !strings.HasPrefix(address, "127.0.0.1:") {
		t.Fatalf("the process printed %s", printed)
	}
	for start := time.Now(); ; time.Sleep(20 * time.Millisecond) {
		if _, err := os.Stat(dir); os.IsNotExist(err) {
			break
		} else if time.Since(start) > time.Minute {
			t.Fatal("the server's files are still there")
		}
	}
	if conn, err := net.Dial("tcp", address); err == nil {
		conn.Close()
		t.Fatal("the server still listens")
	}
}
