"""`--labels`: the steps that apply the answers of a review, or a list of ids."""
