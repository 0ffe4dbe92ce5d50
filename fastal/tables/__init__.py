"""The one way in for tables, and the only place where text becomes a number, a date or a vector.

A cell goes through three steps. `formats.read_table` reads a file or a frame into a `table.Table`.
`schema.infer_schema` decides which columns are features, and of what kind. `schema.parse` then
gives each one's values, through `numbers`, `dates` and `vectors`. `pools` takes the same steps for
features that are numbers already, and `items` gives what labellers see.

A reader returns the whole file, or raises ``FastalError`` with the cause and the place. Arrow,
pandas and openpyxl are imported only when they are needed, so that small sheets stay quick.
"""
