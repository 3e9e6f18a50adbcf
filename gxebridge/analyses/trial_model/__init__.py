"""The one model of a trial, from which recommend, blup, select, progress and plan all take their terms."""
