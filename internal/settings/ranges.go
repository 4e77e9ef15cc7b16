package settings

import (
	"fmt"
	"iter"
	"reflect"
	"strconv"
	"strings"
	"time"
)

var durationType = reflect.TypeFor[time.Duration]()

// Fields yields a struct's settings, each with its name in the file.
func Fields(of reflect.Type) iter.Seq2[string, reflect.StructField] {
	return func(yield func(string, reflect.StructField) bool) {
		for field := range of.Fields() {
			if name := field.Tag.Get("toml"); name != "" && name != "-" && !yield(name, field) {
				return
			}
		}
	}
}

// Check holds a struct that a program filled in to the ranges of its tags. Zero stands for a default, and passes.
func Check(settings any) error { return check(reflect.ValueOf(settings)) }

func check(table reflect.Value) error {
	if table.Kind() != reflect.Struct {
		return nil
	}
	for name, field := range Fields(table.Type()) {
		value := table.FieldByIndex(field.Index)
		if value.IsZero() {
			continue
		}
		if err := inRange(name, field, value); err != nil {
			return err
		}
		if err := check(value); err != nil {
			return within(name, err)
		}
		for i := 0; value.Kind() == reflect.Slice && i < value.Len(); i++ {
			if err := check(value.Index(i)); err != nil {
				return within(fmt.Sprint(name, " ", i+1), err)
			}
		}
	}
	return nil
}

func inRange(name string, field reflect.StructField, value reflect.Value) error {
	low, high, bounded := strings.Cut(field.Tag.Get("range"), "..")
	if !bounded {
		return nil
	}
	if number := value.Convert(reflect.TypeFor[float64]()).Float(); number >= bound(low) && number <= bound(high) {
		return nil
	}
	return fmt.Errorf("%s must be from %s to %s", name, low, high)
}

func bound(text string) float64 {
	if number, err := strconv.ParseFloat(text, 64); err == nil {
		return number
	}
	duration, err := time.ParseDuration(text)
	if err != nil {
		panic("a range tag holds neither a number nor a duration: " + text)
	}
	return float64(duration)
}
