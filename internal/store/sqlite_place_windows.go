package store

import (
	"fmt"
	"os"
	"syscall"
)

// placeOfFile identifies a file by its index on its volume, which a copy does not share.
func placeOfFile(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	var info syscall.ByHandleFileInformation
	err = syscall.GetFileInformationByHandle(syscall.Handle(file.Fd()), &info)
	return fmt.Sprintf("file %d:%d", info.FileIndexHigh, info.FileIndexLow), err
}
