import { required, testAllowAndDeny } from "./support.ts";

const OPENAI_BASE_URL = required("ASSENT_TEST_MODEL_URL", "a llama.cpp server, such as http://127.0.0.1:8080/v1");

// A processor may take minutes over a prompt.
const env = { OPENAI_BASE_URL, ASSENT_STALL_TIMEOUT_MS: "600000" };

testAllowAndDeny(() => ({ model: "openai/served", env }));
