"""All that only the Wildlife CSI benchmark needs: its suite, its grading and its file formats."""
