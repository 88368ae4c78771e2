openapi: 3.1.0
info:
  title: Bloomgrid
  version: "1"
  description: >
    A distributed, durable Bloom filter; see docs/http.md. HEAD works wherever GET does. Any other
    method that a path does not list gets 405 with Allow. A request that is not valid HTTP gets 400,
    and one whose head passes 16 KiB gets 431. Every error is an Error. x-role is the least role
    that an operation takes.
  license: {name: Apache 2.0, identifier: Apache-2.0}
servers:
  - url: http://localhost:7480
security:
  - token: []

paths:
  /v1/filters:
    get:
      operationId: listFilters
      summary: List the filters in order of name, without estimates
      x-role: read
      responses:
        "200":
          description: The filters
          content:
            application/json:
              schema: {type: array, items: {$ref: "#/components/schemas/Filter"}}
        default: {$ref: "#/components/responses/Error"}

  /v1/filters/{name}:
    parameters: [$ref: "#/components/parameters/name"]
    put:
      operationId: createFilter
      summary: Create a filter
      x-role: write
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/FilterSpec"}
            example: {capacity: 1000, error_rate: 0.001}
      responses:
        "201": {$ref: "#/components/responses/Filter"}
        "409": {$ref: "#/components/responses/Exists"}
        default: {$ref: "#/components/responses/Error"}
    get:
      operationId: describeFilter
      summary: Show a filter's parameters and how full it is
      x-role: read
      parameters:
        - name: estimates
          in: query
          description: Include what takes a pass over the bits to learn
          schema: {type: boolean, default: true}
      responses:
        "200": {$ref: "#/components/responses/Filter"}
        "404": {$ref: "#/components/responses/NotFound"}
        default: {$ref: "#/components/responses/Error"}
    delete:
      operationId: dropFilter
      summary: Delete a filter
      x-role: admin
      responses: &changed
        "204": {description: Done}
        "404": {$ref: "#/components/responses/NotFound"}
        default: {$ref: "#/components/responses/Error"}

  /v1/filters/{name}/clear:
    parameters: [$ref: "#/components/parameters/name"]
    post:
      operationId: clearFilter
      summary: Forget a filter's keys, and keep its parameters
      x-role: admin
      responses: *changed

  /v1/filters/{name}/rename:
    parameters: [$ref: "#/components/parameters/name"]
    post:
      operationId: renameFilter
      summary: Give a filter another name, whose readers see the old filter or this one
      x-role: admin
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              oneOf: [required: [to], required: [to_hex]]
              properties:
                to: {type: string}
                to_hex: {$ref: "#/components/schemas/Hex"}
                replace: {type: boolean, default: false, description: Drop a filter of that name}
            example: {to: phones}
      responses:
        "204": {description: Done}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/Exists"}
        default: {$ref: "#/components/responses/Error"}

  /v1/filters/{name}/merge:
    parameters: [$ref: "#/components/parameters/name"]
    post:
      operationId: mergeFilters
      summary: Make this filter the union of like filters, or a copy of one
      x-role: write
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              oneOf: [required: [sources], required: [sources_hex]]
              properties:
                sources: {type: array, minItems: 1, maxItems: 64, items: {type: string}}
                sources_hex: {type: array, items: {$ref: "#/components/schemas/Hex"}}
                replace:
                  type: boolean
                  default: false
                  description: Drop a filter that has the name. It takes the admin role.
            example: {sources: [monday]}
      responses:
        "204": {description: Done}
        "409": {$ref: "#/components/responses/Exists"}
        default: {$ref: "#/components/responses/Error"}

  /v1/filters/{name}/overlap/{other}:
    parameters:
      - $ref: "#/components/parameters/name"
      - {name: other, in: path, required: true, schema: {type: string}}
    get:
      operationId: estimateOverlap
      summary: Estimate how many keys two like filters share
      x-role: read
      responses:
        "200":
          description: Distinct keys, by the bits
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [first, second, shared]
                properties:
                  first: {type: integer}
                  second: {type: integer}
                  shared: {type: integer}
        "404": {$ref: "#/components/responses/NotFound"}
        default: {$ref: "#/components/responses/Error"}

  /v1/filters/{name}/expiry:
    parameters: [$ref: "#/components/parameters/name"]
    put:
      operationId: expireFilter
      summary: Have a filter dropped after a time
      x-role: admin
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              required: [expires_in_millis]
              properties:
                expires_in_millis: {type: integer, minimum: 1, description: At most a century}
            example: {expires_in_millis: 86400000}
      responses: *changed
    delete:
      operationId: persistFilter
      summary: Keep a filter for ever
      x-role: admin
      responses: *changed

  /v1/filters/{name}/keys/{key}:
    parameters:
      - $ref: "#/components/parameters/name"
      - name: key
        in: path
        required: true
        description: Any bytes, percent-encoded
        schema: {type: string, minLength: 1}
    put:
      operationId: addKey
      summary: Add one key
      x-role: write
      responses:
        "200": {$ref: "#/components/responses/Answer"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/Full"}
        default: {$ref: "#/components/responses/Error"}
    get:
      operationId: checkKey
      summary: Check one key
      x-role: read
      responses:
        "200": {$ref: "#/components/responses/Answer"}
        "404": {$ref: "#/components/responses/NotFound"}
        default: {$ref: "#/components/responses/Error"}

  /v1/filters/{name}/add:
    parameters: [$ref: "#/components/parameters/name"]
    post:
      operationId: addKeys
      summary: Add a batch of keys
      x-role: write
      requestBody: {$ref: "#/components/requestBodies/Batch"}
      responses:
        "200": {$ref: "#/components/responses/Answers"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/Full"}
        default: {$ref: "#/components/responses/Error"}

  /v1/filters/{name}/check:
    parameters: [$ref: "#/components/parameters/name"]
    post:
      operationId: checkKeys
      summary: Check a batch of keys
      x-role: read
      requestBody: {$ref: "#/components/requestBodies/Batch"}
      responses:
        "200": {$ref: "#/components/responses/Answers"}
        "404": {$ref: "#/components/responses/NotFound"}
        default: {$ref: "#/components/responses/Error"}

  /v1/filters/{name}/add-lines:
    parameters: [$ref: "#/components/parameters/name"]
    post:
      operationId: addLines
      summary: Add a key a line, from a body of any length
      x-role: write
      parameters:
        - $ref: "#/components/parameters/raw"
        - name: answers
          in: query
          description: Reply with each line's answer, in place of counts
          schema: {type: boolean, default: false}
      requestBody: {$ref: "#/components/requestBodies/Lines"}
      responses:
        "200": {$ref: "#/components/responses/Lines"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/Full"}
        default: {$ref: "#/components/responses/Error"}

  /v1/filters/{name}/check-lines:
    parameters: [$ref: "#/components/parameters/name"]
    post:
      operationId: checkLines
      summary: Check a key a line, from a body of any length
      x-role: read
      parameters:
        - $ref: "#/components/parameters/raw"
        - name: answers
          in: query
          description: Reply with each line's answer, in place of counts
          schema: {type: boolean, default: true}
      requestBody: {$ref: "#/components/requestBodies/Lines"}
      responses:
        "200": {$ref: "#/components/responses/Lines"}
        "404": {$ref: "#/components/responses/NotFound"}
        default: {$ref: "#/components/responses/Error"}

  /v1/cluster:
    get:
      operationId: describeCluster
      summary: Show each node, and whether the cluster is healthy
      x-role: read
      responses:
        "200":
          description: The verdict, good or bad
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Cluster"}
        default: {$ref: "#/components/responses/Error"}

  /metrics:
    get:
      operationId: scrape
      summary: This process's metrics, in Prometheus's text format
      x-role: read
      responses:
        "200": {$ref: "#/components/responses/Text"}
        default: {$ref: "#/components/responses/Error"}

  /healthz:
    get:
      operationId: isAlive
      summary: Succeeds while the process runs
      x-role: none
      security: []
      responses:
        "200": {$ref: "#/components/responses/Text"}

  /readyz:
    get:
      operationId: isReady
      summary: Succeeds once the process can serve, and is a 503 until then
      x-role: none
      security: []
      responses:
        "200": {$ref: "#/components/responses/Text"}
        default: {$ref: "#/components/responses/Error"}

components:
  securitySchemes:
    token: {type: http, scheme: bearer, description: Not needed if the server has no tokens}

  parameters:
    name:
      name: name
      in: path
      required: true
      description: Any bytes, percent-encoded
      schema: {type: string, maxLength: 1024}
    raw:
      name: raw
      in: query
      description: Accept lines that are not UTF-8 text
      schema: {type: boolean, default: false}

  requestBodies:
    Batch:
      required: true
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Batch"}
          example: {keys: [alice, 13800138000]}
    Lines:
      description: Lines end at LF, CRLF or CR. Byte order marks and empty lines are no keys.
      content:
        text/plain:
          schema: {type: string}
          example: "alice\nbob\n"
        application/octet-stream: {}

  responses:
    Filter:
      description: The filter
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Filter"}
    Answer:
      description: The key's answer
      content:
        application/json:
          schema:
            type: object
            additionalProperties: false
            required: [answer]
            properties:
              answer: {$ref: "#/components/schemas/Answer"}
    Answers:
      description: Each key's answer, in order
      content:
        application/json:
          schema:
            type: object
            additionalProperties: false
            required: [answers]
            properties:
              answers: {type: array, items: {$ref: "#/components/schemas/Answer"}}
    Lines:
      description: >
        Counts, or a line for each line. If a long reply fails midway, its last line is an Error,
        and the connection closes without the last chunk.
      content:
        application/json:
          schema:
            type: object
            additionalProperties: false
            required: [lines]
            properties:
              lines: &count {type: integer, minimum: 0}
              "no": *count
              maybe: *count
              new: *count
              seen: *count
              stored: *count
        text/plain:
          schema: {type: string, pattern: "^((no|maybe|new|seen|stored)?\\n)*(\\{.*\\n)?$"}
    Text:
      description: Plain text
      content:
        text/plain:
          schema: {type: string}
    NotFound:
      description: No filter has that name
      content: &error
        application/json:
          schema: {$ref: "#/components/schemas/Error"}
    Exists:
      description: A filter has that name already
      content: *error
    Full:
      description: The filter is at capacity and may not grow
      content: *error
    Error:
      description: >
        400, 413, 415: invalid. 401: unauthenticated. 403: forbidden. 500: storage, damaged.
        503: unavailable, overloaded, unreachable, stale. 507: no_memory.
      content: *error

  schemas:
    Answer:
      type: string
      description: >
        Of a check, no or maybe. Of an add, new, seen, or stored if a failover left it unknown
        which; with each, the key is durable.
      enum: ["no", maybe, new, seen, stored]
    Hex: {type: string, pattern: "^([0-9a-fA-F]{2})*$"}
    Layout: {type: string, enum: [balanced, fast, classic]}
    Hash: {type: string, enum: [xxh3, murmur3, siphash, custom]}
    Seed: {type: string, pattern: "^[0-9]+$", description: A 64-bit number in decimal}

    Batch:
      type: object
      additionalProperties: false
      minProperties: 1
      maxProperties: 1
      properties:
        keys:
          type: array
          maxItems: 1000000
          description: An integer is its decimal text. It may have no fraction or exponent.
          items: {type: [string, integer]}
        keys_hex: {type: array, maxItems: 1000000, items: {$ref: "#/components/schemas/Hex"}}

    FilterSpec:
      type: object
      additionalProperties: false
      oneOf:
        - required: [capacity, error_rate]
        - required: [bits, hashes]
      properties:
        capacity: {type: integer, minimum: 1, description: Keys that fit before the filter grows}
        error_rate: {type: number, exclusiveMinimum: 0, exclusiveMaximum: 1}
        layout: {$ref: "#/components/schemas/Layout"}
        expansion: {type: integer, minimum: 0, default: 2, description: 0 never grows}
        partitions: {type: integer, minimum: 0, maximum: 1024, description: 0 chooses by size}
        bits: {type: integer, minimum: 1, description: Of a fixed filter that promises no rate}
        hashes: {type: integer, minimum: 1}
        window_millis: {type: integer, minimum: 1000, description: Keys are forgotten after it}
        hash: {$ref: "#/components/schemas/Hash"}
        hash_name: {type: string, description: "Of a custom function, which only the SDK can use"}
        seed: {$ref: "#/components/schemas/Seed"}

    Filter:
      type: object
      additionalProperties: false
      required: [name, capacity, error_rate, layout, expansion, partitions, bits, bytes, hashes,
                 hash, seed, layers, lost_partitions, current_capacity, inserted]
      properties:
        name: {type: string, description: "If it is not UTF-8, name_hex has the exact bytes"}
        name_hex: {$ref: "#/components/schemas/Hex"}
        capacity: *count
        error_rate: {type: number, description: The promised rate; 0 if there is none}
        layout: {$ref: "#/components/schemas/Layout"}
        expansion: *count
        partitions: *count
        bits: *count
        bytes: *count
        hashes: *count
        hash: {$ref: "#/components/schemas/Hash"}
        hash_name: {type: string}
        hash_name_hex: {$ref: "#/components/schemas/Hex"}
        seed: {$ref: "#/components/schemas/Seed"}
        layers: *count
        lost_partitions: {type: integer, description: Every key in them is maybe}
        current_capacity: {type: integer, description: With the layers that it has grown}
        inserted: {type: integer, description: Adds that were new}
        expires_in_millis: *count
        window_millis: *count
        estimated_count: *count
        fill_ratio: {type: number, description: The share of bits that are set}
        estimated_error_rate: {type: number}

    Cluster:
      type: object
      additionalProperties: false
      required: [health, reason, epoch, replicas, nodes, rebalance, filters_with_losses]
      properties:
        health: {type: string, enum: [healthy, degraded, unavailable]}
        reason: {type: string}
        epoch: {type: integer, description: Of the slot map; 0 before the cluster is initialised}
        replicas: *count
        nodes: {type: array, items: {$ref: "#/components/schemas/Node"}}
        rebalance:
          type: [object, "null"]
          additionalProperties: false
          required: [bytes, bytes_left, slots_left, blocker]
          properties:
            bytes: *count
            bytes_left: *count
            slots_left: *count
            blocker: {type: string, description: Empty while it can go on}
        filters_with_losses:
          type: array
          items:
            type: object
            additionalProperties: false
            required: [name]
            properties:
              name: {type: string}
              name_hex: {$ref: "#/components/schemas/Hex"}

    Node:
      type: object
      additionalProperties: false
      required: [id, address, zone, state, detail, slots, primaries, wanted_slots, memory_used,
                 memory_limit, disk_used, version, weight]
      properties:
        id: {$ref: "#/components/schemas/Hex"}
        address: {type: string}
        zone: {type: string}
        state: {type: string, enum: [up, catching-up, failing, down, spare]}
        detail: {type: string, description: "What is wrong, if anything"}
        slots: {type: integer, description: "Of 1,024, those in which it is in sync"}
        primaries: *count
        wanted_slots: *count
        memory_used: *count
        memory_limit: *count
        disk_used: *count
        version: {type: string}
        weight: *count

    Error:
      type: object
      additionalProperties: false
      required: [error]
      properties:
        error:
          type: object
          additionalProperties: false
          required: [code, message]
          properties:
            code:
              type: string
              enum: [invalid, not_found, exists, full, stale, unavailable, overloaded, no_memory,
                     storage, damaged, unreachable, unauthenticated, forbidden]
            message: {type: string}
        answers:
          type: array
          description: Those not sent before. An empty one is an empty line's.
          items: {type: string, enum: ["no", maybe, new, seen, stored, failed, ""]}
        lines: {type: integer, description: "Of a body of lines, how many leading ones were answered"}
