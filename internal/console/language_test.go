package console

import (
	"go/ast"
	"go/parser"
	gotoken "go/token"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/pixonce/pixonce/payment"
)

var verb = regexp.MustCompile(`%[a-z]`)

func TestEveryMessageIsInBothLanguages(t *testing.T) {
	for key, pair := range catalogue() {
		en, pt := pair[english], pair[portuguese]
		if en == "" || pt == "" || !slices.Equal(verb.FindAllString(en, -1), verb.FindAllString(pt, -1)) || en == pt && len(strings.Fields(en)) > 4 {
			t.Errorf("%s is %q and %q", key, en, pt)
		}
	}
}

func TestEveryMessageThatIsAskedForExists(t *testing.T) {
	asked := regexp.MustCompile(`(?:say[ (]|refusal\{[^,]+, |v\.done\(.*, )"(\w+\.\w+)"|"(field\.\w+)"|\bcount[ (]"(\w+)"`)
	for _, file := range slices.Concat(sources("*.go"), sources("templates/*.html"), sources("templates/frame/*.html")) {
		for _, found := range asked.FindAllStringSubmatch(string(must(os.ReadFile(file))), -1) {
			keys := []string{found[1] + found[2]}
			if found[3] != "" {
				keys = []string{"one." + found[3], "many." + found[3]}
			}
			for _, key := range keys {
				if !known(key) {
					t.Errorf("%s asks for %s", file, key)
				}
			}
		}
	}
}

func TestEveryAuditedActionHasWords(t *testing.T) {
	audited, seen := regexp.MustCompile(`(?:[aA]udit\w*|administer)\(.*?"(\w+\.[\w-]+)"`), 0
	for _, file := range slices.Concat(sources("../../*.go"), sources("../*/*.go")) {
		for _, found := range audited.FindAllStringSubmatch(string(must(os.ReadFile(file))), -1) {
			if seen++; !known("audited." + found[1]) {
				t.Errorf("%s logs %s", file, found[1])
			}
		}
	}
	if seen < 20 {
		t.Errorf("found only %d actions", seen)
	}
}

func TestTemplatesHoldNoWordsOfTheirOwn(t *testing.T) {
	notWords := regexp.MustCompile(`(?s)<pre>.*?</pre>|<[^>]*>|&[#\w]+;|pixonce|Pix|Português|English`)
	for _, file := range slices.Concat(sources("templates/*.html"), sources("templates/frame/*.html")) {
		text := regexp.MustCompile(`(?s)\{\{.*?\}\}`).ReplaceAllString(string(must(os.ReadFile(file))), "")
		if words := regexp.MustCompile(`\pL+`).FindAllString(notWords.ReplaceAllString(text, ""), -1); words != nil {
			t.Errorf("%s says %v in one language", file, words)
		}
	}
}

// It reads the constants from their source, so a new status, step or case fails here until it has words.
func TestEveryValueOfEveryTypeHasWords(t *testing.T) {
	sections := map[string][]string{
		"Kind": {"kind", "answer"}, "Status": {"status"}, "Stage": {"stage", "answer"}, "FailureCode": {"failure"}, "CaseType": {"case_type", "advice"},
		"Action": {"resolution", "action", "effect"}, "EventType": {"event"}, "Source": {"source"}, "StepType": {"step"}, "BatchState": {"batch_state"},
		"Direction": {"direction", "return", "story"}, "KeyType": {"key_type"}, "Cause": {"cause"}, "Role": {"role"}, "Mode": {"mode"}, "Fault": {"fault"},
		"ApprovalReason": {"approval_reason", "approval_help", "approval_effect"}, "RecoveryCause": {"recovery_cause"}, "ObjectionReason": {"objection"},
	}
	noAdminCan := []string{"action.settled", "effect.settled"}
	seen := map[string]bool{}
	inspect(func(node ast.Node) bool {
		spec, ok := node.(*ast.ValueSpec)
		if !ok || len(spec.Values) != 1 {
			return true
		}
		if kind, ok := spec.Type.(*ast.Ident); ok {
			for _, section := range sections[kind.Name] {
				seen[kind.Name] = true
				if key := section + "." + textOf(spec.Values[0]); !known(key) && !slices.Contains(noAdminCan, key) {
					t.Errorf("there is no %s", key)
				}
			}
		}
		return true
	}, "../../payment/*.go", "../../pix/key.go", "../reconcile/report.go", "../access/role.go", "../core/bind.go", "../../sandbox/faults.go")
	if len(seen) != len(sections) {
		t.Errorf("found only %v", seen)
	}
}

// Whoever pays from a spreadsheet must be able to read why a line is refused.
func TestEverySentenceAboutAFileOrACaseIsRelayed(t *testing.T) {
	var relayed string
	for _, p := range phrases() {
		relayed += catalogue()[p.key][english] + "\n"
	}
	// No page can provoke these.
	unreachable := regexp.MustCompile(`^(must be paid, not_paid|must be in or out|no money is booked|goes only with|no case has|a case of type|the gateway is reading)`)
	fieldName := regexp.MustCompile(`^\S+: `)
	sentence, sentences := regexp.MustCompile(`^[a-z%]\S* \S+ \S+ \S+`), 0
	inspect(func(node ast.Node) bool {
		expression, ok := node.(ast.Expr)
		if !ok || textOf(expression) == "" {
			return true
		}
		if text := verb.ReplaceAllString(textOf(expression), "%s"); sentence.MatchString(text) && !unreachable.MatchString(text) {
			sentences++
			if !strings.Contains(relayed, fieldName.ReplaceAllString(text, "")) {
				t.Errorf("messages/relayed.toml lacks %q", text)
			}
		}
		return false
	}, "../payoutfile/*.go", "../../pix/amount.go", "../../pix/key.go", "../../pix/taxid.go", "../batch/check.go", "../batch/preview.go",
		"../core/resolve.go", "../core/verdict.go", "../core/assign.go", "../core/cancel.go", "../core/inquiry.go", "../reconcile/rewind.go")
	if sentences < 70 {
		t.Errorf("found only %d sentences", sentences)
	}
}

func TestTheAdviceIsThatOfTheAPI(t *testing.T) {
	advice := map[string]string{"unconfirmed": payment.AdviceUnconfirmed, "in_drift": payment.AdviceInDrift}
	for _, kind := range payment.CaseTypes() {
		advice[string(kind)] = kind.Advice()
	}
	inWords := strings.NewReplacer("not_paid", "not paid", "@suspense", "suspense", "its taxId", "the person that it names")
	for key, text := range advice {
		if got, want := english.say("advice."+key), inWords.Replace(strings.TrimSpace(text)); got != want {
			t.Errorf("advice.%s is %q, want %q", key, got, want)
		}
	}
}

func TestEveryObjectionIsToldFromItsFields(t *testing.T) {
	for key := range catalogue() {
		reason, isObjection := strings.CutPrefix(key, "objection.")
		if !isObjection {
			continue
		}
		objection := payment.Objection{
			Reason: payment.ObjectionReason(reason), Message: "the core's English", Provider: "main", Amount: 1234, Count: 2, Evidence: payment.RecoveryBackup,
		}
		for _, l := range []language{english, portuguese} {
			told := l.objection(objection)
			if strings.Contains(told, "%") || !regexp.MustCompile(`main|R\$ 12,34|backup`).MatchString(told) {
				t.Errorf("%s is told as %q", reason, told)
			}
		}
	}
}

func TestRelayTranslatesPhrasesWithinPhrases(t *testing.T) {
	for message, want := range map[string]string{
		"the file has more than 200000 rows: split it into smaller batches":      "o arquivo tem mais de 200000 linhas: divida-o em lotes menores",
		"pixKey: restored the CPF's leading zeros, from 10 digits to 11":         "Chave Pix: os zeros à esquerda do CPF foram recuperados, de 10 dígitos para 11",
		"the total row cannot be checked: the amount has more than two decimals": "não é possível conferir a linha de total: o valor tem mais de duas casas decimais",
		"100% new": "100% new",
	} {
		if got := portuguese.relay(message); got != want {
			t.Errorf("%q gives %q", message, got)
		}
	}
}

func sources(pattern string) []string {
	return slices.DeleteFunc(must(filepath.Glob(pattern)), func(file string) bool { return strings.HasSuffix(file, "_test.go") })
}

func inspect(visit func(ast.Node) bool, patterns ...string) {
	for _, pattern := range patterns {
		for _, file := range sources(pattern) {
			ast.Inspect(must(parser.ParseFile(gotoken.NewFileSet(), file, nil, 0)), func(node ast.Node) bool {
				field, isField := node.(*ast.Field)
				return (!isField || field.Tag == nil) && visit(node)
			})
		}
	}
}

// textOf gives a string literal, or a sum of nothing else.
func textOf(expression ast.Expr) string {
	switch e := expression.(type) {
	case *ast.BasicLit:
		if e.Kind == gotoken.STRING {
			return must(strconv.Unquote(e.Value))
		}
	case *ast.BinaryExpr:
		if left, right := textOf(e.X), textOf(e.Y); left != "" && right != "" {
			return left + right
		}
	}
	return ""
}
