# Instance families: their processor and accelerator. Globs, in lower case; the first match wins,
# and a type that matches none is not known. `count` is per node, and `counts` holds the exceptions.
# Where a node gets a share of one GPU, it counts as one.

aws:
  - {types: g3.*, vendor: nvidia, model: M60, counts: {"*.4x*": 1, "*.8x*": 2, "*.16x*": 4}}
  - {types: g3s.*, vendor: nvidia, model: M60, count: 1}
  - {types: g4ad.*, vendor: amd, model: Radeon Pro V520, count: 1, counts: {"*.8x*": 2, "*.16x*": 4}}
  - {types: g4dn.*, vendor: nvidia, model: T4, count: 1, counts: {"*.12x*": 4, "*.metal": 8}}
  - {types: g5.*, vendor: nvidia, model: A10G, count: 1, counts: &g5 {"*.12x*": 4, "*.24x*": 4, "*.48x*": 8}}
  - {types: g5g.*, arch: arm64, vendor: nvidia, model: T4G, count: 1, counts: {"*.16x*": 2, "*.metal": 2}}
  - {types: g6.*, vendor: nvidia, model: L4, count: 1, counts: *g5}
  - {types: g6e.*, vendor: nvidia, model: L40S, count: 1, counts: *g5}
  - {types: [g6f.*, gr6.*, gr6f.*], vendor: nvidia, model: L4, count: 1}
  - {types: g7.*, vendor: nvidia, model: RTX PRO 4500, count: 1, counts: &g7 {"*.12x*": 2, "*.24x*": 4, "*.48x*": 8}}
  - {types: g7e.*, vendor: nvidia, model: RTX PRO Server 6000, count: 1, counts: *g7}
  - {types: p2.*, vendor: nvidia, model: K80, counts: {"*.xlarge": 1, "*.8x*": 8, "*.16x*": 16}}
  - {types: p3.*, vendor: nvidia, model: V100, counts: {"*.2x*": 1, "*.8x*": 4, "*.16x*": 8}}
  - {types: p3dn.*, vendor: nvidia, model: V100, count: 8}
  - {types: [p4d.*, p4de.*], vendor: nvidia, model: A100, count: 8}
  - {types: p5.*, vendor: nvidia, model: H100, count: 8, counts: {"*.4x*": 1}}
  - {types: [p5e.*, p5en.*], vendor: nvidia, model: H200, count: 8}
  - {types: p6-b200.*, vendor: nvidia, model: B200, count: 8}
  - {types: p6-b300.*, vendor: nvidia, model: B300, count: 8}
  - {types: p6e-gb200.*, arch: arm64, vendor: nvidia, model: GB200, count: 4}
  - {types: inf1.*, vendor: aws, model: Inferentia, count: 1, counts: {"*.6x*": 4, "*.24x*": 16}}
  - {types: inf2.*, vendor: aws, model: Inferentia2, count: 1, counts: {"*.24x*": 6, "*.48x*": 12}}
  - {types: [trn1.*, trn1n.*], vendor: aws, model: Trainium, count: 16, counts: {"*.2x*": 1}}
  - {types: [trn2.*, trn2u.*], vendor: aws, model: Trainium2, counts: {"*.3x*": 1, "*.48x*": 16}}
  - {types: dl1.*, vendor: habana, model: Gaudi HL-205, count: 8}
  - {types: ["trn[0-9]*.*", "inf[0-9]*.*"], vendor: aws}
  - {types: ["[gp][0-9]*.*"], arch: unknown, vendor: nvidia}
  - {types: [a1.*, "[cimrtx][0-9]g*.*", "i[ms][0-9]g*.*", "hpc[0-9]g*.*"], arch: arm64}
  - {types: ["[cdfhimrtuxz][0-9]*.*", "hpc[0-9]*.*", u-*.*, vt1.*]}

# Models are spelled as GKE's accelerator label has them.
gcp:
  - types: [a2-highgpu-*, a2-megagpu-*]
    vendor: nvidia
    model: nvidia-tesla-a100
    counts: &suffix {"*-1g*": 1, "*-2g*": 2, "*-4g*": 4, "*-8g*": 8, "*-16g*": 16}
  - {types: a2-ultragpu-*, vendor: nvidia, model: nvidia-a100-80gb, counts: *suffix}
  - {types: [a3-highgpu-*, a3-edgegpu-*], vendor: nvidia, model: nvidia-h100-80gb, counts: *suffix}
  - {types: a3-megagpu-*, vendor: nvidia, model: nvidia-h100-mega-80gb, counts: *suffix}
  - {types: a3-ultragpu-*, vendor: nvidia, model: nvidia-h200-141gb, counts: *suffix}
  - {types: a4-highgpu-*, vendor: nvidia, model: nvidia-b200, counts: *suffix}
  - {types: a4x-highgpu-*, arch: arm64, vendor: nvidia, model: nvidia-gb200, counts: *suffix}
  - {types: a4x-*, arch: arm64, vendor: nvidia, counts: *suffix}
  - {types: g2-standard-*, vendor: nvidia, model: nvidia-l4, count: 1, counts: {"*-24": 2, "*-48": 4, "*-96": 8}}
  - {types: g2-custom-*, vendor: nvidia, model: nvidia-l4}
  - {types: g4-standard-*, vendor: nvidia, model: nvidia-rtx-pro-6000, count: 1, counts: {"*-96": 2, "*-192": 4, "*-384": 8}}
  - {types: ["ct[0-9]*-*", "tpu[0-9]*-*"], vendor: google, model: TPU, counts: {"*-1t": 1, "*-4t": 4, "*-8t": 8}}
  - {types: [t2a-*, c4a-*, n4a-*], arch: arm64}
  - {types: ["[cehmntxz][0-9]-*", "[chnt][0-9]d-*", custom-*, f1-micro, g1-small]}

azure:
  - {types: standard_nc*_t4_v3, vendor: nvidia, model: T4, count: 1, counts: {"*nc64*": 4}}
  - {types: standard_nc*_a100_v4, vendor: nvidia, model: A100, counts: {"*nc24*": 1, "*nc48*": 2, "*nc96*": 4}}
  - {types: standard_nc*_h100_v5, vendor: nvidia, model: H100, count: 1, counts: {"*nc80*": 2}}
  - {types: "standard_n[cv]*_a10_v[45]", vendor: nvidia, model: A10, count: 1, counts: {"*nv72*": 2, "*nc32*": 2}}
  - {types: standard_nc*s_v3, vendor: nvidia, model: V100, counts: &six {"*_n?6*": 1, "*_n?12*": 2, "*_n?24*": 4}}
  - {types: standard_nc*s_v2, vendor: nvidia, model: P100, counts: *six}
  - {types: [standard_nc6, standard_nc12, standard_nc24, standard_nc24r], vendor: nvidia, model: K80, counts: *six}
  - {types: standard_nd40*s_v2, vendor: nvidia, model: V100, count: 8}
  - {types: [standard_nd96asr_v4, standard_nd96*_a100_v4], vendor: nvidia, model: A100, count: 8}
  - {types: standard_nd96*_h100_v5, vendor: nvidia, model: H100, count: 8}
  - {types: standard_nd96*_h200_v5, vendor: nvidia, model: H200, count: 8}
  - {types: standard_nd*_gb200_v6, arch: arm64, vendor: nvidia, model: GB200, count: 4}
  - {types: standard_nd*_gb*, arch: arm64, vendor: nvidia}
  - {types: standard_nd96*_mi300x_v5, vendor: amd, model: MI300X, count: 8}
  - {types: standard_nd*_mi*, vendor: amd}
  - {types: standard_nv*as_v4, vendor: amd, model: MI25, count: 1}
  - {types: standard_nv*_v710_v5, vendor: amd, model: Radeon Pro V710, count: 1}
  - {types: standard_ng*_v620_v1, vendor: amd, model: Radeon Pro V620, count: 1}
  - {types: standard_nv*s_v3, vendor: nvidia, model: M60, counts: {"*nv12*": 1, "*nv24*": 2, "*nv48*": 4}}
  - {types: [standard_nv6, standard_nv12, standard_nv24], vendor: nvidia, model: M60, counts: *six}
  - {types: "standard_n[cdv]*", vendor: nvidia}
  - {types: "standard_[bde][0-9]*p*_v[0-9]", arch: arm64}
  - {types: "standard_[abdefghlm]*"}
