openapi: 3.1.0
info:
  title: rein serve
  version: "1"
  description: The sessions of a coding agent in one project. A request's body may have 1 MiB.
security:
  - token: []

paths:
  /v1/openapi.yaml:
    get:
      operationId: getDescription
      summary: Get this description
      responses:
        "200":
          description: The description
          content: { application/yaml: { schema: { type: string } } }
        default: { $ref: "#/components/responses/Error" }

  /v1/server:
    get:
      operationId: getServer
      summary: Get the server's limits and the day's spend
      responses:
        "200":
          description: The server
          content: { application/json: { schema: { $ref: "#/components/schemas/Server" } } }
        default: { $ref: "#/components/responses/Error" }

  /v1/sessions:
    get:
      operationId: listSessions
      summary: List the sessions, the newest first
      responses:
        "200":
          description: All sessions
          content:
            application/json:
              schema:
                type: object
                required: [sessions]
                additionalProperties: false
                properties:
                  sessions: { type: array, items: { $ref: "#/components/schemas/Summary", unevaluatedProperties: false } }
        default: { $ref: "#/components/responses/Error" }
    post:
      operationId: createSession
      summary: Start a session on its first message
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [prompt]
              additionalProperties: false
              properties:
                prompt: { type: string, minLength: 1 }
                title: { type: string, description: "Names the session, its branch and its commits. By default, the start of the prompt." }
                model: { type: string, description: "As --model takes it. By default, the server's." }
                permission_mode: { type: string, description: "One of the server's permission_modes. By default, the first." }
                worktree: { type: boolean, description: "False works in the project itself. By default, true where there is git." }
      responses:
        "201":
          description: The session, which is at work
          headers: { Location: { schema: { type: string } } }
          content: { application/json: { schema: { $ref: "#/components/schemas/Session" } } }
        default: { $ref: "#/components/responses/Error" }

  /v1/sessions/{id}:
    parameters: [{ $ref: "#/components/parameters/Id" }]
    get:
      operationId: getSession
      summary: Get a session, with its open questions
      responses:
        "200":
          description: The session
          content: { application/json: { schema: { $ref: "#/components/schemas/Session" } } }
        default: { $ref: "#/components/responses/Error" }
    delete:
      operationId: deleteSession
      summary: End a session and take it off the server
      description: Its log stays. So do its worktree and branch, unless they hold nothing that the project lacks.
      responses:
        "200":
          description: The session is gone
          content:
            application/json:
              schema:
                type: object
                required: [kept]
                additionalProperties: false
                properties:
                  kept: { type: string, description: What the worktree is kept for. Empty if there is none any more. }
        default: { $ref: "#/components/responses/Error" }

  /v1/sessions/{id}/events:
    parameters: [{ $ref: "#/components/parameters/Id" }]
    get:
      operationId: followSession
      summary: Follow a session, as server-sent events
      description: |
        The data of each event is one line of JSON.

        - `record` is a Record of the session's log. Only these have ids, which hold across restarts.
        - `delta` is a Delta: more of the reply that is arriving. A new stream starts with all of it so far.
        - `output` is an Output: the end of what a running call has printed.
        - `session` is the Session, first once the stream has caught up, and then when it changes.

        A slow client gets every record, and the other events merged.
      parameters:
        - { name: Last-Event-ID, in: header, schema: { type: integer, minimum: 0 }, description: Start after the record with this id. }
        - { name: after, in: query, schema: { type: integer, minimum: 0 }, description: The same. The header comes first. }
      responses:
        "200":
          description: Events, until the session is deleted or the server stops
          content: { text/event-stream: { schema: { type: string } } }
        default: { $ref: "#/components/responses/Error" }

  /v1/sessions/{id}/diff:
    parameters: [{ $ref: "#/components/parameters/Id" }]
    get:
      operationId: getDiff
      summary: Get all that the session has changed, committed or not
      responses:
        "200":
          description: A patch in git's form, which names binary files without their content
          content: { text/plain: { schema: { type: string } } }
        default: { $ref: "#/components/responses/Error" }

  /v1/sessions/{id}/messages:
    parameters: [{ $ref: "#/components/parameters/Id" }]
    post:
      operationId: sendMessage
      summary: Send a message
      description: A session that is at work reads it before its next step.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [text]
              additionalProperties: false
              properties:
                text: { type: string, minLength: 1 }
      responses:
        "202":
          description: The message is on disk. A record of the type served will hold its id.
          content: { application/json: { schema: { $ref: "#/components/schemas/Message" } } }
        default: { $ref: "#/components/responses/Error" }

  /v1/sessions/{id}/interrupt:
    parameters: [{ $ref: "#/components/parameters/Id" }]
    post:
      operationId: interruptSession
      summary: Stop the run and the subagents
      responses:
        "200":
          description: The session is stopping
          content:
            application/json:
              schema:
                type: object
                required: [unread]
                additionalProperties: false
                properties:
                  unread: { type: array, items: { $ref: "#/components/schemas/Message" }, description: Messages that were waiting and are now dropped. }
        default: { $ref: "#/components/responses/Error" }

  /v1/sessions/{id}/questions/{question}:
    parameters:
      - { $ref: "#/components/parameters/Id" }
      - { name: question, in: path, required: true, schema: { type: string } }
    post:
      operationId: answerQuestion
      summary: Approve, deny or answer
      description: For an approval, the keys are once, session and no. Text without a key is a no.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              properties:
                keys: { type: array, items: { type: string }, description: Those of the choices picked. }
                text: { type: string, description: Words for the model. }
      responses:
        "200":
          description: The session, after the answer
          content: { application/json: { schema: { $ref: "#/components/schemas/Session" } } }
        default: { $ref: "#/components/responses/Error" }

components:
  securitySchemes:
    token: { type: http, scheme: bearer, description: rein serve token prints it. }

  parameters:
    Id: { name: id, in: path, required: true, schema: { type: string } }

  responses:
    Error:
      description: |
        400 invalid; 401 unauthorized; 403 unknown_host, foreign_origin, mode_not_allowed; 404 no_route, no_session,
        no_question; 409 cannot_open, unknown_event, no_worktree; 413 too_large; 429 too_many_sessions,
        too_many_messages, too_many_streams, daily_budget; 500 failed.
      content:
        application/json:
          schema:
            type: object
            required: [error]
            additionalProperties: false
            properties:
              error:
                type: object
                required: [code, message]
                additionalProperties: false
                properties:
                  code:
                    enum: [invalid, unauthorized, unknown_host, foreign_origin, mode_not_allowed, no_route, no_session, no_question, cannot_open,
                      unknown_event, no_worktree, too_large, too_many_sessions, too_many_messages, too_many_streams, daily_budget, failed]
                  message: { type: string, description: The cause and the cure. }

  schemas:
    Server:
      type: object
      required: [dir, worktrees, permission_modes, max_sessions, daily_budget_usd, spent_today_usd]
      additionalProperties: false
      properties:
        dir: { type: string }
        worktrees: { type: boolean, description: Whether sessions can have them. }
        permission_modes: { type: array, items: { type: string }, description: Those that a session may have. The widest is first. }
        max_sessions: { type: integer }
        daily_budget_usd: { type: number }
        spent_today_usd: { type: number, description: Since 00:00 UTC. }

    Summary:
      type: object
      required: [id, title, state, created, updated, dir, model, permission_mode, usd]
      properties:
        id: { type: string }
        title: { type: string }
        state: { enum: [running, waiting, idle], description: Waiting is for an answer. An idle session's work is on its branch. }
        created: { type: string, format: date-time }
        updated: { type: string, format: date-time }
        dir: { type: string, description: Where it works. }
        branch: { type: string, description: Only with a worktree. }
        take: { type: string, description: The shell command that brings the work into the project's files. It is there once a run has left some. }
        model: { type: string }
        permission_mode: { type: string }
        usd: { type: number, description: With its subagents. A million tokens of unknown price count as a dollar. }
        stop:
          type: object
          description: How the last run ended.
          required: [reason]
          additionalProperties: false
          properties:
            reason: { type: string, examples: [completed, interrupted, daily_budget, max_turns, model_error] }
            detail: { type: string }

    Session:
      allOf: [{ $ref: "#/components/schemas/Summary" }]
      required: [queued, questions, agents, notices]
      unevaluatedProperties: false
      properties:
        queued: { type: array, items: { $ref: "#/components/schemas/Message" }, description: What the model has yet to read. }
        questions: { type: array, items: { $ref: "#/components/schemas/Question" } }
        agents: { type: array, items: { $ref: "#/components/schemas/Agent" }, description: The subagents that are at work. }
        notices: { type: array, items: { type: string }, description: For people. The last 20 since the last message. }
        retrying: { type: string, description: Why a request to the model is being sent again. }

    Message:
      type: object
      required: [id, text]
      additionalProperties: false
      properties:
        id: { type: string }
        text: { type: string }

    Question:
      type: object
      required: [id, title, detail, choices, many]
      additionalProperties: false
      properties:
        id: { type: string }
        agent: { type: string, description: The name of the subagent that asks. }
        title: { type: string }
        detail: { type: string }
        choices:
          type: array
          items:
            type: object
            required: [key, label]
            additionalProperties: false
            properties:
              key: { type: string }
              label: { type: string }
              detail: { type: string }
        many: { type: boolean, description: Whether more than one choice may be picked. }
        tool: { type: string }
        call_id: { type: string }
        input: { type: object, description: That of the call. }
        diff: { type: string, description: What a Write or an Edit would change. }
        diff_cut: { type: boolean, description: The diff is not all of it. }

    Agent:
      type: object
      required: [id, name, type, doing]
      additionalProperties: false
      properties:
        id: { type: string }
        name: { type: string }
        type: { type: string }
        call_id: { type: string, description: That of the call that started it. }
        doing: { type: string, description: Its latest call. }

    Record:
      type: object
      description: A line of the session's log, as docs/sessions.md describes it. Pass over the types that you do not know.
      required: [seq, time, type]
      properties:
        seq: { type: integer, description: The event's id. }
        time: { type: string, format: date-time }
        type: { type: string, examples: [message, stop, spend, todos, served, epoch] }
        from: { type: string, description: "For a message. It is user, model, tool, or the part of rein that speaks." }
        message:
          type: object
          required: [role, content]
          properties:
            role: { enum: [user, assistant] }
            content: { type: array, items: { type: object } }
        data: {}

    Delta:
      type: object
      additionalProperties: false
      properties:
        reset: { type: boolean, description: "Drop the earlier deltas first. Their reply is in a record by now, or is void." }
        thinking: { type: string }
        text: { type: string }

    Output:
      type: object
      required: [call_id, text]
      additionalProperties: false
      properties:
        call_id: { type: string }
        text: { type: string, description: Takes the place of the call's earlier output. }
