export interface AgentDefinition {
  /** Tells the model when to use it. */
  description: string;
  prompt: string;
  /** It has only these of its parent's tools. An entry like `Bash(git log:*)` limits that tool to the rule. */
  tools?: string[] | undefined;
  /** Deny rules on top of its parent's. */
  disallowedTools?: string[] | undefined;
  /** A model id, or `inherit`. */
  model?: string | undefined;
  /** It works under the ceiling of plan mode. */
  readOnly?: boolean | undefined;
}
