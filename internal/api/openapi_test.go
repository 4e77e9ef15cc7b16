package api

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
)

var update = flag.Bool("update", false, "rewrite docs/openapi.json")

// spec is the generated file, tightened so that a field which it does not describe is an error.
var spec = sync.OnceValue(func() *openapi3.T {
	loaded := must(openapi3.NewLoader().LoadFromData(must(describe(new(server).routes()))))
	for _, schema := range loaded.Components.Schemas {
		schema.Value.AdditionalProperties.Has = new(false)
	}
	return loaded
})

var specRoutes = sync.OnceValue(func() *http.ServeMux {
	mux := http.NewServeMux()
	for path, item := range spec().Paths.Map() {
		for method := range item.Operations() {
			mux.Handle(method+" "+path, http.NotFoundHandler())
		}
	}
	return mux
})

// conforms checks that the file foresees a reply, and allows any request that was accepted.
func conforms(request *http.Request, body string, got reply) error {
	_, pattern := specRoutes().Handler(request)
	method, path, routed := strings.Cut(pattern, " ")
	if !routed || strings.Contains(request.URL.Path, "//") || strings.Contains(request.URL.Path, "/../") {
		return fits(spec().Components.Schemas["Problem"], got.body)
	}
	op := spec().Paths.Value(path).GetOperation(method)
	response := op.Responses.Status(got.status)
	if response == nil || response.Value.Content[got.header.Get("Content-Type")] == nil {
		return fmt.Errorf("no %d of type %s is listed", got.status, got.header.Get("Content-Type"))
	}
	for name := range response.Value.Headers {
		if got.header.Get(name) == "" {
			return fmt.Errorf("the header %s is missing", name)
		}
	}
	if got.status >= 400 && !strings.Contains(*response.Value.Description, "`"+string(parse[Problem](got).Code)+"`") {
		return fmt.Errorf("the code of %s is not listed", got.body)
	}
	if got.status < 300 && op.RequestBody != nil && op.RequestBody.Value.Content[jsonType] != nil {
		if err := fits(op.RequestBody.Value.Content[jsonType].Schema, []byte(body)); err != nil {
			return err
		}
	}
	if strings.HasPrefix(got.header.Get("Content-Type"), "text/") {
		return nil
	}
	return fits(response.Value.Content[got.header.Get("Content-Type")].Schema, got.body)
}

func fits(schema *openapi3.SchemaRef, text []byte) error {
	var value any
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	if err := decoder.Decode(&value); err != nil {
		return err
	}
	return schema.Value.VisitJSON(value)
}

func TestOpenAPIFileIsCurrent(t *testing.T) {
	const file = "../../docs/openapi.json"
	var served bytes.Buffer
	if err := json.Indent(&served, newRig(t).send("GET /openapi.json", "").is(200).body, "", "  "); err != nil {
		t.Fatal(err)
	}
	if err := must(openapi3.NewLoader().LoadFromData(served.Bytes())).Validate(t.Context()); err != nil {
		t.Error(err)
	}
	if *update {
		if err := os.WriteFile(file, served.Bytes(), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if !bytes.Equal(must(os.ReadFile(file)), served.Bytes()) {
		t.Error("docs/openapi.json is stale; run: go test ./internal/api -run OpenAPIFile -update")
	}
}

func TestEveryFieldIsDescribed(t *testing.T) {
	for name, schema := range spec().Components.Schemas {
		for key, property := range schema.Value.Properties {
			if property.Ref == "" && property.Value.Description == "" {
				t.Errorf("%s.%s needs a doc tag, or a line in meanings", name, key)
			}
		}
	}
}

func TestEnumsHoldEveryConstant(t *testing.T) {
	for enumerated, values := range choices {
		var source []byte
		for _, file := range must(filepath.Glob(strings.Replace(enumerated.PkgPath(), "github.com/pixonce/pixonce", "../..", 1) + "/*.go")) {
			source = append(source, must(os.ReadFile(file))...)
		}
		constants := regexp.MustCompile(`\w+ +`+enumerated.Name()+` = "(.+?)"`).FindAllSubmatch(source, -1)
		if len(constants) == 0 {
			t.Errorf("found no constant of type %s", enumerated)
		}
		for _, constant := range constants {
			if !slices.Contains(values, any(string(constant[1]))) {
				t.Errorf("in vocabulary.go, the enum of %s lacks %s", enumerated, constant[1])
			}
		}
	}
}

func TestReferenceNamesEverything(t *testing.T) {
	reference := string(must(os.ReadFile("../../docs/api.md"))) + string(must(os.ReadFile("../../docs/events.md")))
	var names []any
	for _, rt := range new(server).routes() {
		names = append(names, rt.method+" "+rt.path)
	}
	for enumerated, values := range choices {
		if !slices.Contains([]string{"Source", "StepType", "Cause"}, enumerated.Name()) {
			names = append(names, values...)
		}
	}
	for _, name := range names {
		if !strings.Contains(reference, fmt.Sprintf("`%s`", name)) {
			t.Errorf("neither docs/api.md nor docs/events.md mentions `%s`", name)
		}
	}
}
