"""One folder or file for each job: its public function, methods, model, result, files and report page."""
