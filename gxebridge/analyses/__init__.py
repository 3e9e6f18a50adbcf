"""One module or package per breeder's question, written once for both backends."""
