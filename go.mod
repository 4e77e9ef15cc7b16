module github.com/pixonce/pixonce

go 1.26.0
