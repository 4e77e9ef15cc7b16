// Package upgrade tests that today's pixonce opens whatever a released one wrote, and that a node stops sending
// once a newer one has migrated its database. It has only tests.
//
// Each folder of testdata holds one released format: databases, a backup, the sandbox's books, and what the
// released binary answered about them. A folder never changes once it is committed. When a release has a new
// format, add its migrations to releasedMigrations, and make its folder with the binary of that release:
//
//	go test ./internal/upgrade -run TestGenerate -generate.binary /path/to/pixonce -generate.folder format2
//
// The API keys, sessions and people in the fixtures are made up, and open nothing else.
package upgrade
