"""Finding and decoding image and audio files. Nothing here imports Keras."""
