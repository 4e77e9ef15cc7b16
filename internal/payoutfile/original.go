package payoutfile

import "cmp"

// originalReading is a file as read by originalTitles alone: with no later title, no person's choice, and
// hidden rows included. Ids are hashed from it. Were they hashed from what is paid, a batch that a restore
// wiped out would get new ids, and be paid again, as soon as one more of its columns was read.
type originalReading struct {
	header header
	rows   []Row
}

// add reads a record again. Where the original titles give no key or amount, that of the row as paid stands in.
func (o *originalReading) add(r record, paid Row) {
	r.looks = nil // formats had no part in it
	reader := rowReader{header: o.header, record: r, row: Row{Line: r.line}}
	reader.readCells()
	row := reader.row
	if row.PixKey == "" || row.PixKey == paid.PixKey {
		row.PixKey, row.PixKeyType = paid.PixKey, paid.PixKeyType
	}
	row.Amount = cmp.Or(row.Amount, paid.Amount)
	o.rows = append(o.rows, row)
}

// AsOriginallyRead gives the file as a batch stored from it may hold it: by the original titles alone. It
// reports false if that is how the file has been read.
func (f File) AsOriginallyRead() (File, bool) {
	if f.original == nil {
		return f, false
	}
	file := emptyFile()
	file.Sheet, file.OtherSheets, file.Rows = f.Sheet, f.OtherSheets, f.original.rows
	file.HiddenRows, file.HiddenRowCount = f.HiddenRows, f.HiddenRowCount
	file.Columns = f.original.header.describeColumns()
	for _, column := range file.Columns {
		if column.ReadAs == "" {
			file.IgnoredColumns = append(file.IgnoredColumns, column.Title)
		}
	}
	file.summarise()
	return file, true
}
