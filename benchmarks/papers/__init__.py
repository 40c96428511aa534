"""The experiments of the two papers, composed from the product's stages. docs/papers.md has the results."""
