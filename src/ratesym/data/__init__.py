"""Alphabets, alignments, trees and site patterns."""
