"""HTML reports, spreadsheets and figures."""
