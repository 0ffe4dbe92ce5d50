"""Raw data to rows of numbers: tables, texts and images.

An `Encoder` takes a table's schema and values from `fastal.tables`, and keeps the few numbers that
turn each column into features (`columns`), so that later tables get the same rows. Texts and images
go through a pretrained model (`hub`, `graphs`) on ONNX Runtime, their vectors can be cached by
content (`embedding`), and `balance` sets them beside the table. Names load on first use, as pandas
is slow to import.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
