"""The report's sections. Each turns an `Analysis` into parts of the document, and computes no statistic."""
