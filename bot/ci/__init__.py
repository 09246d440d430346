"""A file per CI service: from a result to its log, its reports and its re-run."""
