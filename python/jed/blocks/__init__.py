"""GNU Radio blocks. Only this package imports GNU Radio."""
