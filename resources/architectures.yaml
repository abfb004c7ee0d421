# What transformers' attention layers call their parts. Whatever is found by these names is tested
# on the model itself before it is read, so a wrong entry cannot give wrong scores.
query: [q_proj, q_b_proj, q_gate_proj, query, Wq]
key: [k_proj, key, Wk]
fused: [qkv_proj, c_attn, query_key_value, Wqkv]
# Multi-head latent attention: each head's part of the key, and the rotary part that all share.
latent_key: [kv_b_proj]
shared_key: [kv_a_proj_with_mqa]
query_norm: [q_norm, q_layernorm, query_layernorm]
key_norm: [k_norm, k_layernorm, key_layernorm]
output: [o_proj, out_proj, dense, c_proj, Wo, output.dense]

# Config keys that give a length from which a model treats tokens by their place in the batch, and
# not by their position. Longer prompts take the plain pass.
packed_below: [attention_chunk_size, floor_scale]
