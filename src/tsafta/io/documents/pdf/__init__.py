"""PDF text layers: glyphs to lines, and lines to paragraphs."""
