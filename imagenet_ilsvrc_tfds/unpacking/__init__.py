"""Any ImageNet download as the tree that PyTorch's trainers expect. Start at flow.py."""
