$schema: https://json-schema.org/draft/2020-12/schema
description: A qkscore study. config/README.md explains every key.
type: object
additionalProperties: false
required: [study, models, datasets]
properties:
  study: {$ref: "#/$defs/name"}
  seed: {type: integer, default: 0}
  splits: {$ref: "#/$defs/splits"}
  signals: {$ref: "#/$defs/signals"}
  data_dir: {type: [string, "null"], description: A local folder in place of dataset downloads.}
  archived: {type: boolean, description: Build the tables from an unpacked archive alone.}
  models:
    type: array
    minItems: 1
    items: {$ref: "#/$defs/model"}
  datasets:
    type: object
    minProperties: 1
    propertyNames: {$ref: "#/$defs/name"}
    additionalProperties: {$ref: "#/$defs/dataset"}
  tables: {$ref: "#/$defs/tables"}

$defs:
  name:
    type: string
    pattern: ^[A-Za-z0-9][A-Za-z0-9_-]*$
    maxLength: 64
    description: must be letters, digits, '_' and '-', and start with a letter or digit
  label:
    type: string
    pattern: ^\w[^\x00-\x1f]*$
    maxLength: 100
    description: must be one line that starts with a letter or digit
  count: {type: integer, minimum: 1}
  splits: {type: integer, minimum: 1, maximum: 100}
  signals: {type: array, uniqueItems: true, items: {type: string}}
  pairs: {type: array, minItems: 1, items: {$ref: "#/$defs/names", minItems: 2, maxItems: 2}}
  names: {type: array, minItems: 1, uniqueItems: true, items: {type: string}}

  model:
    type: object
    additionalProperties: false
    required: [id]
    properties:
      id: {type: string, minLength: 1}
      name: {$ref: "#/$defs/label"}
      revision: {type: string}
      dtype: {enum: [auto, float32, bfloat16, float16]}
      chat: {type: boolean}
      tap: {enum: [projection, normed]}
      datasets: {type: array, uniqueItems: true, items: {type: string}}
      gpus: {type: integer, minimum: 0}
      max_gpus: {type: integer, minimum: 0}
      threads: {$ref: "#/$defs/count"}
      mem_mb: {$ref: "#/$defs/count"}
      runtime: {$ref: "#/$defs/count"}
      budget: {type: integer, minimum: 16}
      shards: {$ref: "#/$defs/count"}
      engine: {enum: [builtin, vllm]}
      server:
        type: object
        additionalProperties: false
        anyOf: [{required: [url]}, {required: [command]}]
        description: needs a 'url' or a 'command'
        properties:
          url:
            type: string
            pattern: ^https?://[^@?]+$
            description: must start with http:// or https://, and hold no key (use key_variable)
          command: {type: array, minItems: 1, items: {type: string}}
          model: {type: string}
          key_variable:
            type: string
            pattern: ^[A-Z_][A-Z0-9_]*$
            description: must be the name of an environment variable, not the key itself
          concurrency: {$ref: "#/$defs/count"}
          retries: {type: integer, minimum: 0, maximum: 20}
          timeout_s: {type: number, exclusiveMinimum: 0}
          extra: {type: object}

  dataset:
    type: object
    additionalProperties: false
    properties:
      source: {type: string}
      title: {$ref: "#/$defs/label"}
      task: {enum: [logic, choice, solutions]}
      path:
        anyOf: [{type: string}, {$ref: "#/$defs/names"}]
        description: must be a file or a folder, or a list of them
      hub:
        type: object
        additionalProperties: false
        required: [id, split]
        properties:
          id: {type: string}
          split: {type: string}
          subset: {type: string}
          revision: {type: string}
      columns:
        type: object
        additionalProperties: {type: string}
      answer_format: {enum: [letter, text, index0, index1]}
      archive_text: {type: boolean}
      prompt: {type: string}
      shots: {type: integer, minimum: 0, maximum: 100}
      chat: {type: boolean}
      setups: {$ref: "#/$defs/names"}
      variants: {$ref: "#/$defs/names"}
      calibration:
        anyOf: [{$ref: "#/$defs/count"}, {type: number, exclusiveMinimum: 0, exclusiveMaximum: 1}]
        description: must be a number of items, or a share between 0 and 1
      evaluation: {$ref: "#/$defs/count"}
      splits: {$ref: "#/$defs/splits"}
      signals: {$ref: "#/$defs/signals"}
      by: {type: string, minLength: 1}
      cue: {type: string, minLength: 1}
      evaluation_composed: {$ref: "#/$defs/count"}
      per_scheme: {type: integer, minimum: 2, maximum: 2000, multipleOf: 2}
      option_writer: {type: string}
      reasoning:
        type: object
        additionalProperties: false
        required: [max_tokens]
        properties:
          max_tokens: {$ref: "#/$defs/count"}
          models: {$ref: "#/$defs/names"}
          calibration: {$ref: "#/$defs/count"}
          evaluation: {$ref: "#/$defs/count"}
      samples: {type: integer, minimum: 1, maximum: 256}
      chain_of_thought: {type: boolean}
      request: {type: string}
      max_tokens: {$ref: "#/$defs/count"}
      temperature: {type: number, minimum: 0}
      top_p: {type: number, exclusiveMinimum: 0, maximum: 1}
      judge: {type: string}
      verified: {type: integer, minimum: 0}
      threshold_solutions: {type: integer, minimum: 2}

  tables:
    type: object
    additionalProperties: false
    properties:
      logic_depth: &figure
        type: object
        additionalProperties: false
        properties:
          figure_models: {$ref: "#/$defs/names"}
      head_map: *figure
      logic_transfer:
        type: object
        additionalProperties: false
        properties:
          source: {type: string}
          targets: {$ref: "#/$defs/names"}
      logic_mixture:
        type: object
        additionalProperties: false
        required: [sources, targets]
        properties:
          sources: {$ref: "#/$defs/names", minItems: 2}
          targets: {$ref: "#/$defs/names"}
      logic_ablation:
        type: object
        additionalProperties: false
        required: [setups]
        properties:
          setups: {$ref: "#/$defs/names"}
          models: {$ref: "#/$defs/names"}
          variants: {$ref: "#/$defs/names"}
          sizes: {type: array, minItems: 1, uniqueItems: true, items: {$ref: "#/$defs/count"}}
          draws: {type: integer, minimum: 2}
          evaluation: {$ref: "#/$defs/count"}
      base_vs_instruct:
        type: object
        additionalProperties: false
        required: [pairs, setups]
        properties:
          pairs: {$ref: "#/$defs/pairs"}
          setups: {$ref: "#/$defs/names"}
      transfer:
        type: object
        additionalProperties: false
        minProperties: 1
        properties:
          datasets: {$ref: "#/$defs/pairs"}
          models: {$ref: "#/$defs/pairs"}
      model_differences:
        type: object
        additionalProperties: false
        required: [pairs]
        properties:
          pairs: {$ref: "#/$defs/pairs"}
      calibration_size: &of_datasets
        type: object
        additionalProperties: false
        properties:
          datasets: {$ref: "#/$defs/names"}
      confidence: *of_datasets
