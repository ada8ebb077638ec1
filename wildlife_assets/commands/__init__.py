"""What a person asks for by name, apart from the pipeline. `cli` only parses arguments and prints."""
