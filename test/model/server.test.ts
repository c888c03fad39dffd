import { required, testAllowAndDeny } from "./support.ts";

const OPENAI_BASE_URL = required("ASSENT_TEST_MODEL_URL", "a llama.cpp server, such as http://127.0.0.1:8080/v1");

testAllowAndDeny(() => ({ model: "openai/served", env: { OPENAI_BASE_URL } }));
