# Every source that a config's dataset may name. The fields are those of
# qkscore.datasets.sources.Source.

prontoqa:
  module: prontoqa
  title: ProntoQA-OOD
  task: logic
  credit: ProntoQA-OOD items come from our own generator, after Saparov et al. (2023).
  vocabulary: prontoqa
  setups: [modus_ponens-1, modus_ponens-2, modus_ponens-3, modus_ponens-4, modus_ponens-5,
    distractors-1, distractors-2, distractors-3, distractors-4, distractors-5,
    composed-1, composed-2, composed-3, composed-4, composed-5]
  variants: [paper, controlled]

pararule_plus:
  module: pararule
  title: PARARULE-Plus
  balanced: true
  task: logic
  credit: >-
    Thanks to Qiming Bao for development of the PARARULE Plus dataset and permission to freely
    utilise it.
  setups: [depth-2, depth-3, depth-4, depth-5]
  variants: [paper, controlled]
  folder: pararule_plus
  url: https://raw.githubusercontent.com/Strong-AI-Lab/PARARULE-Plus/2d6a5782527a10bea7e40a22739356ee7931406e
  files:
    Depth2/PARARULE_Plus_Depth2_shuffled_test.jsonl: a8c18b4ba9de766464e08ebb419f7404d286d76812dd9adffaf21079707880de
    Depth3/PARARULE_Plus_Depth3_shuffled_test.jsonl: b3cd208348005c138b4ec9fa33bc87b185bbbbf8ce6ba420b6aa7dcafffe9f70
    Depth4/PARARULE_Plus_Depth4_shuffled_test.jsonl: fefbb16ddc05de09930711a940fe09d5ee9ce51d7155ad925dfc92da3f23e373
    Depth5/PARARULE_Plus_Depth5_shuffled_test.jsonl: 5f3bd797eb9e52944e7a51078a51b9ee50b3fbb852b062c9de31ffd40a2ec58b

multi_logieval:
  module: multi_logieval
  title: Multi-LogiEval
  balanced: true
  cue: scheme
  task: logic
  credit: Multi-LogiEval is by Patel et al. (2024).
  prompt: yes_no
  setups: [depth-1, depth-2, depth-3, depth-4]
  folder: multi_logieval
  url: https://raw.githubusercontent.com/Mihir3009/Multi-LogiEval/6d55ade5dfcc35e1382bf62335df3a061bc4c781
  files:
    data/d1_Data/fol/BD.json: eb224e4ae763ff3bb83a0ae902ad87eec1b4e583c8f42a1e45caf18f21b45cdd
    data/d1_Data/fol/CD.json: 97860b89d52ea6792987904ad793c55d0e70eb6ce71c30867284a87944276df6
    data/d1_Data/fol/CO.json: 756c44f3377013582c1e4f12801dbfefe4d072c3d47135fe07422abf6e00dbb7
    data/d1_Data/fol/CT.json: 34ae72b28a47d7715fe6765eba0837daed6be98d2abb9a62a987ed7f66dfb086
    data/d1_Data/fol/DD.json: c0dae149785020f804aed82d6d1762eebfeb4fa4cc324d9b8815fd889b28a65b
    data/d1_Data/fol/DMT.json: 34f97d8e0ef48d3c264a93ffe094dc2c4f98664ce5ca436e893e8f6c0f7dda45
    data/d1_Data/fol/DS.json: 4785e179d348779cd1c393e6b9fd4a90becab97d9f997a66d663eecc3466ccdc
    data/d1_Data/fol/EG.json: 792f8eb36b68870dddacceaae64c55f33418035709ae8bf876a3ca53fb5628d4
    data/d1_Data/fol/HS.json: 7d8f10327c45509c40c7fc031e7c6486648c9d8b7288bf5fdd7e0bf2cb7f21f1
    data/d1_Data/fol/IM.json: 1b504e11c5d1886e0b5e034fc40fc15bfff8f0f8aa6e65314891c2a578d6fb62
    data/d1_Data/fol/MP.json: fa40a99ee1e1a9638352d78f5365933ab5b63832110a4fa8234b65cb996fc6e3
    data/d1_Data/fol/MT.json: bdb702e1bbfba6d00a5402bd8c84bb7d6ed627a870ed6045f4b8422fd0b8f2ae
    data/d1_Data/fol/UI.json: 48809754e3d2e60411e7ee41c803fd41ffbe21ca657f1faab97944bd64ee5bfe
    data/d2_Data/fol/BD_DS.json: 3250128282f5cad071637692f0e29df6589f9d427bf282957745bfcc7d89d04b
    data/d2_Data/fol/CD_DS.json: b932d517e98ca718f35740762225a8293ecaf3c3d9cf17f4f77894380fdad1df
    data/d2_Data/fol/DD_DS.json: 0b1fb67ebecf3401991bdde012475f57cfdfefa7473dc92964e0ed124cec87ba
    data/d2_Data/fol/DS_MP.json: 27910e916fa3f709a4d832c907bc5eeed08e8c7e8cc67a1faa7eb084bbb9cf72
    data/d2_Data/fol/HS_MP.json: 966c2846913ef187afe4045324a7bb0e773f92e4a1176d59ef4f6de48651aa2c
    data/d2_Data/fol/HS_MT.json: d35edce4104cb2d63a183fbfa7f668977b5e8c0539a4d419baf3e536a45c8039
    data/d2_Data/fol/MT_DS.json: 54ce2e08f584e7c803efd496c999a2c55bd23b6123e6232332dac71580aaf17d
    data/d3_Data/fol/BD_C_DS.json: 76be4f53031fb7063a6ed9f7d32e75b2d6ca8fcf87002bcc279f580d004a48c5
    data/d3_Data/fol/BD_DS_MT.json: 685ea76f6c6e8e6bbf8c275f06e0ab314699ceb3626e9a20700e8b4f4ab02c9a
    data/d3_Data/fol/CD_C_DS.json: dca936a4e3bf88a33720702be89c12b36ec9bae3fa010a0da1f88d6469cd1ce4
    data/d3_Data/fol/CD_DS_MP.json: 451e7625f7eeecc8b7c43eda2b858b5bf27671da2cbb993fe209e21e8717ab2c
    data/d3_Data/fol/DD_DS_MT.json: 4b6073ac65a3f4509684bf1e92637b16c94a46415c5ede6b23d023ad95ac964b
    data/d3_Data/fol/DMT_CO_MT.json: 94860fccdca20ce0c8cdb9ee747bc82008eaf178e346dd3915c39e2df1b8855c
    data/d3_Data/fol/HS_CD_DS.json: b6ad144cee1368d584a2b9044d4a057ebdc1c5e6789e25e734b95d9557fe11e4
    data/d3_Data/fol/HS_MP_MP.json: 98b03bf5a02c54ff4bd3b0bb1d5240dccc280a7de2c84397bdf63d1b2dade421
    data/d3_Data/fol/HS_MT_DS.json: dc8307eaf9cb9b0c76aedcdb960f84d9cc8b4f8878654f104ac7ce653d8875b2
    data/d4_Data/fol/BD_C_DS_MP.json: 2f298067f4941ebc14ce5fe3961fb5586a9ad89a3cdd7e1aa9a968ffea9df4b5
    data/d4_Data/fol/BD_DS_MT_DS.json: e73b284618d1c62f1f66406beec3301449da578e52850b186949402dee2e743f
    data/d4_Data/fol/BD_DS_MT_MT.json: 1628e0a90e25aba320be4b2fc9764f40b2d67cdb731388e024b7f7bfc30c2562
    data/d4_Data/fol/CD_C_DS_MP.json: a945d89853f0afcd41ed2968eb418352bf2c2ac231f330c2c752b38f772cdf84
    data/d4_Data/fol/CD_DS_MP_MP.json: e022212239772e8bb91acaf0778afa2a98fec67d1ca0b1894a2961c9092bf3c3
    data/d4_Data/fol/HS_CD_DS_MP.json: ba3bce89d8ecd82d405fc3825cb6bd5662908d7413e34f6dc35611a776f386a4
    data/d4_Data/fol/HS_MT_DS_MP.json: fa68046e6203afb385c769a9d3471cdb3fc09ecd1d78b01d5d126f94678ab20e
    data/d4_Data/fol/I_MT_DMT_DS.json: 7154f4d5902f55e28faceea27aa023ea79a50450cb329909f4f15d19af33b22a

multi_logieval_extended:
  module: multi_logieval_extended
  title: Extended Multi-LogiEval (ours)
  balanced: true
  task: logic
  credit: The extended Multi-LogiEval set is our own, on the schemes of Patel et al. (2024).
  prompt: yes_no
  vocabulary: multi_logieval
  setups: [depth-1, depth-2, depth-3, depth-4]

folio:
  module: folio
  title: FOLIO
  balanced: true
  task: logic
  credit: FOLIO is by Han et al. (2022).
  folder: folio
  url: https://raw.githubusercontent.com/Yale-LILY/FOLIO/5d7bb84c7edab3fb358e057d2807f19cf5cf5e2d
  files:
    data/v0.0/folio-train.jsonl: 008d34b750d31fa7f014e953228adf4db81ec34bbda9e7f67c96c60438d1e6b2

mmlu_pro:
  module: mmlu_pro
  title: MMLU-Pro
  balanced: true
  task: choice
  credit: MMLU-Pro is by Wang et al. (2024).
  folder: mmlu_pro
  hub:
    id: TIGER-Lab/MMLU-Pro
    revision: b189ec765aa7ed75c8acfea42df31fdae71f97be
    split: test
    columns: [question_id, question, options, answer]
  # The same questions as of 2024, in the authors' repository: read only from a local folder.
  files:
    eval_results/model_outputs_Meta-Llama-3_1-8B-Instruct_5shots.zip: d5e76b2564b5baad90892c3664287a51f562a3be792a130acaec458b8560a1cf

arc_easy:
  module: arc_easy
  title: ARC-Easy
  task: choice
  credit: ARC-Easy is by Clark et al. (2018), as reformatted by MosaicML.
  folder: arc_easy
  url: https://raw.githubusercontent.com/mosaicml/llm-foundry/8c8dd48f72168c5d51e2f7b151595892a8fba43d/scripts/eval/local_data/world_knowledge
  files:
    arc_easy.jsonl: d2d12e59543acf9a5ef6079634a72b30215e36c2fd4236fff3bc855d287b87f5

hle_quarter:
  module: hle
  title: HLE-¼
  balanced: true
  task: choice
  credit: >-
    HLE-¼ is our rebuild from Humanity's Last Exam (Phan et al., 2025); the wrong options of its
    open questions are model-written.
  gated: true
  folder: hle
  hub: &hle
    id: cais/hle
    revision: 5a81a4c7271a2a2a312b9a690f0c2fde837e4c29
    split: test
    columns: [id, question, image, answer, answer_type]

hle_open:
  module: hle
  title: HLE (open-ended)
  task: solutions
  credit: Humanity's Last Exam is by Phan et al. (2025).
  sampled: true
  gated: true
  folder: hle
  hub: *hle

math500:
  module: math500
  title: MATH-500
  task: solutions
  credit: MATH-500 is by Hendrycks et al. (2021), as split by Lightman et al. (2023).
  sampled: true
  folder: math500
  hub:
    id: HuggingFaceH4/MATH-500
    revision: 6e4ed1a2a79af7d8630a6b768ec859cb5af4d3be
    split: test
    columns: [unique_id, problem, answer]

gsm8k:
  module: gsm8k
  title: GSM8K
  task: solutions
  credit: GSM8K is by Cobbe et al. (2021).
  sampled: true
  folder: gsm8k
  url: &gsm8k https://raw.githubusercontent.com/openai/grade-school-math/3101c7d5072418e28b9008a6636bde82a006892c
  files: &gsm8k_test
    grade_school_math/data/test.jsonl: 3730d312f6e3440559ace48831e51066acaca737f6eabec99bccb9e4b3c39d14

gsm8k_short:
  module: gsm8k_short
  title: GSM8K (two-step problems)
  task: solutions
  credit: GSM8K is by Cobbe et al. (2021).
  sampled: true
  folder: gsm8k
  url: *gsm8k
  files: *gsm8k_test

gsm8k_published:
  module: gsm8k
  title: GSM8K (published solutions)
  task: solutions
  credit: GSM8K is by Cobbe et al. (2021).
  folder: gsm8k
  url: *gsm8k
  files:
    grade_school_math/data/example_model_solutions.jsonl: 4bc62db838f8418365d51c627bd66294cbdca9fb7f01519cb13f0dce8c51580b

categories:
  module: everyday
  title: Categories (generated)
  task: choice
  vocabulary: everyday

sums:
  module: everyday
  title: Sums (generated)
  task: solutions
  sampled: true
  vocabulary: everyday

products:
  module: everyday
  title: Products (generated)
  task: solutions
  sampled: true
  vocabulary: everyday

file:
  module: own

hub:
  module: own
