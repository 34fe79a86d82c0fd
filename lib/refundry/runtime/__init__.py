"""The machinery that every service runs on: at-least-once delivery with one effect."""
