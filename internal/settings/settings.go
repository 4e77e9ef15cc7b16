// Package settings reads a TOML file into a struct, strictly. No error of its own holds a value from
// the file or the environment, since any of them may be a secret.
//
// A field is a setting if it has a toml tag. With range:"LOW..HIGH" its value must lie within those
// bounds, and with path:"relative" it names a file, starting from the folder of the TOML file.
package settings

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/pelletier/go-toml/v2"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// MaxBytes bounds a file.
const MaxBytes = 1 << 20

// Load sets the fields of the struct that target points to, and leaves those that the file omits.
func Load(path string, target any) error {
	text, err := read(path)
	if err != nil {
		return err
	}
	table, err := parse(path, text)
	if err != nil {
		return err
	}
	return apply(path, table, target)
}

var tableHeader = regexp.MustCompile(`(?m)^[ \t]*\[`)

// LoadOne sets one of the settings above the file's first table, whatever is wrong with the others or with the tables.
func LoadOne(path string, target any, name string) error {
	text, err := read(path)
	if err != nil {
		return err
	}
	if header := tableHeader.FindIndex(text); header != nil {
		text = text[:header[0]]
	}
	table, err := parse(path, text)
	if err != nil {
		return err
	}
	if value, given := table[name]; given {
		return apply(path, map[string]any{name: value}, target)
	}
	// What is left is refused as unknown, since it may be this setting misspelt.
	for known := range Fields(reflect.TypeOf(target).Elem()) {
		delete(table, known)
	}
	return apply(path, table, target)
}

func apply(path string, table map[string]any, target any) error {
	folder, err := filepath.Abs(filepath.Dir(path))
	if err != nil {
		return err
	}
	if err := (loader{folder}).table(table, reflect.ValueOf(target).Elem()); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}

func read(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(file, unicode.BOMOverride(encoding.Nop.NewDecoder())), MaxBytes+1))
	if err != nil {
		return nil, err
	} else if len(text) > MaxBytes {
		return nil, fmt.Errorf("%s: a config file can have up to %d bytes", path, MaxBytes)
	}
	return text, nil
}

func parse(path string, text []byte) (table map[string]any, err error) {
	err = toml.Unmarshal(text, &table)
	if syntax, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, column := syntax.Position()
		lines := strings.Split(string(text), "\n")
		return nil, fmt.Errorf("%s:%d:%d: %s", path, line, column, explain(syntax, lines[min(max(line, 1), len(lines))-1]))
	} else if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return table, nil
}

// explain passes on the parser's words only where they cannot quote a value.
func explain(err error, line string) string {
	switch message := strings.TrimPrefix(err.Error(), "toml: "); {
	case strings.Contains(message, "already"):
		return message
	case strings.Contains(message, "UTF-8"):
		return "the file must be saved as UTF-8"
	case strings.Contains(strings.TrimSuffix(line, "\r"), "\r"):
		return "lines must end in LF or CRLF, and this one has a CR alone"
	case strings.Contains(line, "\u00a0"):
		return "this line has a no-break space, as text pasted from a page does; type it again"
	case strings.Contains(message, "escape"):
		return `a backslash in "double quotes" starts an escape; put such text in 'single quotes'`
	}
	return `this is not valid TOML; a line is name = value, with text and durations in straight "quotes"`
}

type loader struct{ folder string }

func (l loader) table(table map[string]any, target reflect.Value) error {
	fields := map[string]reflect.StructField{}
	for name, field := range Fields(target.Type()) {
		fields[name] = field
	}
	for _, name := range slices.Sorted(maps.Keys(table)) {
		field, known := fields[name]
		if !known {
			return fmt.Errorf("unknown setting %.60q; the settings here are %s", name, strings.Join(slices.Sorted(maps.Keys(fields)), ", "))
		}
		value := target.FieldByIndex(field.Index)
		if err := l.set(name, table[name], value); err != nil {
			return err
		}
		if err := inRange(name, field, value); err != nil {
			return err
		}
		if text := value.String(); field.Tag.Get("path") != "" && text != "" && !filepath.IsAbs(text) && !strings.Contains(text, "://") {
			value.SetString(filepath.Join(l.folder, text))
		}
	}
	return nil
}

func (l loader) set(name string, raw any, target reflect.Value) (err error) {
	if text, isText := raw.(string); isText {
		if raw, err = expand(text); err != nil {
			return within(name, err)
		}
	}
	switch target.Kind() {
	case reflect.Struct:
		if table, ok := raw.(map[string]any); ok {
			return within(name, l.table(table, target))
		}
		return fmt.Errorf("%s must be a table of settings", name)
	case reflect.Slice:
		return l.list(name, raw, target)
	default:
		if wanted := setScalar(raw, target); wanted != "" {
			return fmt.Errorf("%s must be %s", name, wanted)
		}
		return nil
	}
}

func (l loader) list(name string, raw any, target reflect.Value) error {
	items, ok := raw.([]any)
	if !ok && target.Type().Elem().Kind() == reflect.Struct {
		return fmt.Errorf("each %s must start with [[%s]], in double brackets", name, name)
	} else if !ok {
		return fmt.Errorf("%s must be a list, in brackets", name)
	}
	target.Set(reflect.MakeSlice(target.Type(), len(items), len(items)))
	for i, item := range items {
		if err := l.set(fmt.Sprint(name, " ", i+1), item, target.Index(i)); err != nil {
			return err
		}
	}
	return nil
}

// setScalar says what it wanted, if raw is something else.
func setScalar(raw any, target reflect.Value) (wanted string) {
	text, isText := raw.(string)
	whole, isWhole := raw.(int64)
	fraction, isFraction := raw.(float64)
	truth, isTruth := raw.(bool)
	var ok bool
	switch {
	case target.Type() == durationType:
		duration, err := time.ParseDuration(text)
		target.SetInt(int64(duration))
		ok, wanted = err == nil, `a duration in quotes, such as "500ms", "10s", "15m" or "1h"`
	case target.CanInt():
		target.SetInt(whole)
		ok, wanted = isWhole && !target.OverflowInt(whole), "a whole number, without quotes"
	case target.CanFloat():
		target.SetFloat(cmp.Or(fraction, float64(whole)))
		ok, wanted = isWhole || isFraction, "a number, without quotes"
	case target.Kind() == reflect.Bool:
		target.SetBool(truth)
		ok, wanted = isTruth, "true or false, without quotes"
	default:
		target.SetString(text)
		ok, wanted = isText, "text in quotes"
	}
	if ok {
		return ""
	}
	return wanted
}

var reference = regexp.MustCompile(`\$\$\{|\$\{(?:[A-Za-z_][A-Za-z0-9_]*\})?`)

// expand replaces each ${NAME}. What the environment holds is not expanded again.
func expand(text string) (_ string, err error) {
	text = reference.ReplaceAllStringFunc(text, func(match string) string {
		name := strings.Trim(match, "${}")
		value, isSet := os.LookupEnv(name)
		switch {
		case match == "$${":
			return "${"
		case name == "":
			err = cmp.Or(err, errors.New("${ must be followed by a variable's name and }; write $${ for those two characters themselves"))
		case !isSet:
			err = cmp.Or(err, fmt.Errorf("the environment variable %s is not set", name))
		}
		return value
	})
	return text, err
}

func within(name string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", name, err)
}
