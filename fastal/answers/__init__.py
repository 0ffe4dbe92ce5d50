"""The one way in for labellers' answers: from sheets, Label Studio, the page or Python.

`reading` parses a file into entries, which the page and Python make directly. `check` then finds
each entry's row (`ids`) and its label (`meaning`, `matching`), and settles those that differ.
`sheets` and `labelstudio` write what labellers get. Nothing here keeps state.
"""
