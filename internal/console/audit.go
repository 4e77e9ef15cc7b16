package console

import (
	"github.com/pixonce/pixonce/internal/access"
)

func (c *console) audit(v *visit, action, subject, detail string) error {
	return c.Keys.Audit(v.Context(), v.who.String(), action, subject, detail)
}

func (c *console) auditLog(v *visit) error {
	entries, err := c.Keys.AuditLog(v.Context(), v.paging())
	if err != nil {
		return err
	}
	return c.render(v, page{name: "audit", section: "audit", title: v.say("nav.audit"), data: entries})
}

func (c *console) exportAudit(v *visit) error {
	return sheet[access.AuditEntry]{
		name: "audit", columns: []string{"field.time_zone", "field.who", "field.action", "field.subject", "field.detail"}, list: c.Keys.AuditLog,
		row: func(e access.AuditEntry) []string {
			return []string{timeCell(e.At), e.Who, e.Action, e.Subject, maskText(e.Detail)}
		},
	}.send(c, v)
}
