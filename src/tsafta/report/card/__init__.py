"""The dataset card: a run's `README.md`, in the form that the Hugging Face Hub reads."""
