package api

import (
	"cmp"
	"encoding/json"
	"net/http"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"github.com/pixonce/pixonce/internal/access"
	"github.com/pixonce/pixonce/payment"
)

const (
	schemaPrefix = "#/components/schemas/"
	overview     = "pixonce makes Pix payments exactly once. Save a random UUID as the `externalId` before the first call, and repeat " +
		"it on every retry. After a 5xx or no answer the outcome is unknown: send the same request again. No HTTP error means that a " +
		"payment failed; only a `status` does. Amounts are integer centavos, and times are RFC 3339 in UTC."
)

var pathParameter = regexp.MustCompile(`\{(\w+)\}`)

// describe writes the OpenAPI file.
func describe(routes []route) ([]byte, error) {
	schemas := huma.NewMapRegistry(schemaPrefix, schemaName)
	document := &huma.OpenAPI{
		OpenAPI: "3.1.0",
		Info:    &huma.Info{Title: "pixonce", Version: "1", Description: overview, License: &huma.License{Name: "Apache-2.0"}},
		Components: &huma.Components{Schemas: schemas, SecuritySchemes: map[string]*huma.SecurityScheme{
			"apiKey": {Type: "http", Scheme: "bearer", Description: "A key from `pixonce key create`, with the role read, write or admin."},
		}},
	}
	for _, rt := range routes {
		document.AddOperation(rt.describe(schemas))
	}
	for name, schema := range schemas.Map() {
		refine(name, schemas.TypeFromRef(schemaPrefix+name), schema)
	}
	return json.Marshal(document)
}

// schemaName calls a Page[Operation] an OperationPage.
func schemaName(t reflect.Type, hint string) string {
	name := huma.DefaultSchemaNamer(t, hint)
	if element, ok := strings.CutPrefix(name, "Page"); ok {
		return element + "Page"
	}
	return name
}

func (rt route) describe(schemas huma.Registry) *huma.Operation {
	content := func(contentType string, t reflect.Type) map[string]*huma.MediaType {
		return map[string]*huma.MediaType{contentType: {Schema: schemas.Schema(t, true, rt.id)}}
	}
	op := &huma.Operation{
		Method: rt.method, Path: rt.path, OperationID: rt.id, Tags: []string{rt.tag}, Summary: rt.summary, Description: rt.description,
		Parameters: rt.parameters(),
		Responses:  map[string]*huma.Response{"200": {Description: "Done."}},
	}
	if rt.download != "" {
		op.Responses["200"].Content = content(rt.download, reflect.TypeFor[string]())
	} else {
		op.Responses["200"].Content = content(jsonType, rt.reply)
	}
	if rt.upload {
		op.RequestBody = &huma.RequestBody{Required: true, Content: map[string]*huma.MediaType{fileType: {Schema: &huma.Schema{Type: huma.TypeString, Format: "binary"}}}}
	}
	if !rt.open {
		op.Security = []map[string][]string{{"apiKey": {}}}
		op.Description += " Needs the role `" + string(rt.role) + "`."
	}
	if rt.body != nil {
		op.RequestBody = &huma.RequestBody{Required: true, Content: content(jsonType, rt.body)}
	}
	if rt.creates {
		op.Responses["201"] = &huma.Response{Description: "Stored.", Content: content(jsonType, rt.reply)}
		op.Responses["200"].Description = "A replay: this was stored before, and is given as it stands now."
		op.Responses["200"].Headers = header(replayedHeader, "Always `true`.")
	}
	for _, code := range rt.codes() {
		status := strconv.Itoa(codes[code].status)
		response := cmp.Or(op.Responses[status], &huma.Response{Content: content(problemType, reflect.TypeFor[Problem]())})
		response.Description = strings.TrimSpace(response.Description + " `" + string(code) + "`: " + codes[code].meaning)
		if code == payment.Unavailable || code == throttled {
			response.Headers = header("Retry-After", "Seconds to wait first.")
		}
		op.Responses[status] = response
	}
	return op
}

func header(name, description string) map[string]*huma.Param {
	return map[string]*huma.Param{name: {Description: description, Required: true, Schema: &huma.Schema{Type: huma.TypeString}}}
}

func (rt route) parameters() (list []*huma.Param) {
	text := &huma.Schema{Type: huma.TypeString}
	for _, match := range pathParameter.FindAllStringSubmatch(rt.path, -1) {
		list = append(list, &huma.Param{Name: match[1], In: "path", Required: true, Schema: text})
	}
	for _, p := range rt.query {
		list = append(list, &huma.Param{Name: p.name, In: "query", Description: p.description, Schema: cmp.Or(p.schema, text)})
	}
	if rt.method == http.MethodPost && rt.reply == reflect.TypeFor[payment.Operation]() {
		list = append(list, &huma.Param{Name: idempotencyHeader, In: "header", Description: "Not needed. If sent, it must equal the `externalId`.", Schema: text})
	}
	return list
}

// codes lists every code that the route may give.
func (rt route) codes() []payment.Code {
	all := append([]payment.Code{payment.Internal, payment.Unavailable}, rt.refusals...)
	if !rt.open {
		all = append(all, payment.InvalidRequest, payment.Unauthorized)
	}
	if !rt.open && rt.role != access.Read {
		all = append(all, payment.Forbidden)
	}
	if rt.method != http.MethodGet {
		all = append(all, payment.InvalidRequest, payment.TooLarge, requestTimeout)
	}
	if slices.Contains(all, payment.Unauthorized) {
		all = append(all, throttled)
	}
	slices.Sort(all)
	return slices.Compact(all)
}

// refine adds what the records' Go types do not say. They carry no tags for it, being a public package's.
func refine(name string, t reflect.Type, schema *huma.Schema) {
	isRequest := strings.HasSuffix(name, "Request")
	if strings.HasSuffix(name, "Page") {
		name = "Page"
	}
	schema.Description = meanings[name]
	if !isRequest {
		schema.AdditionalProperties = nil // replies may gain fields
	}
	for _, field := range reflect.VisibleFields(t) {
		key := jsonName(field)
		property := schema.Properties[key]
		if property == nil {
			continue
		}
		property.Nullable = false
		property.Description = cmp.Or(property.Description, meanings[name+"."+key], meanings[key])
		if field.Type == reflect.TypeFor[json.RawMessage]() {
			property.Type = huma.TypeObject
		} else if property.Items != nil {
			property.Items.Enum = choices[field.Type.Elem()]
		} else if property.Enum == nil {
			property.Enum = choices[field.Type]
		}
		if isRequest {
			bound(key, property)
		}
	}
}

// bound states the limits on a request's field.
func bound(key string, property *huma.Schema) {
	limit := limits[key]
	property.Pattern = limit.pattern
	switch property.Type {
	case huma.TypeInteger:
		property.Minimum = new(1.0)
		if limit.most > 0 {
			property.Maximum = new(float64(limit.most))
		}
	case huma.TypeString:
		property.MinLength = new(1)
		if limit.most > 0 {
			property.MaxLength = new(int(limit.most))
		}
	}
	property.Enum = slices.DeleteFunc(slices.Clone(property.Enum), func(choice any) bool { return choice == string(payment.Settled) })
}
