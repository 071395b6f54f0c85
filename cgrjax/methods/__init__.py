"""One recipe for each method. None of them sees a file, and no clustering method sees a label."""
