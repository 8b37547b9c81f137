"""Any PyTorch Geometric module as the encoder of graphs: one of its own, or one that you write."""

from torch import nn
from torch_geometric.nn import GAT, TransformerConv, global_max_pool

from emcomm_baselines import preset, train


class MaxPooled(nn.Module):
    def __init__(self, in_channels, out_channels, edge_dim=None, heads=2):
        super().__init__()
        self.layer = TransformerConv(in_channels, out_channels, heads, False, edge_dim=edge_dim)

    def forward(self, x, edge_index, edge_attr=None, batch=None):
        return global_max_pool(self.layer(x, edge_index, edge_attr), batch)


if __name__ == "__main__":
    for options in ({"encoder": GAT, "n_layers": 2}, {"encoder": MaxPooled, "heads": 4}):
        print(train(preset("grid", max_steps=100, **options))["test_accuracy"])
