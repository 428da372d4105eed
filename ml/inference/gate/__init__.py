"""The input gate: is this a breast image, of which modality, and like what a model learned from?"""
