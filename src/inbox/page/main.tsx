import { render } from "preact";
import { takeSecretFromAddress } from "./api.ts";
import { App } from "./app.tsx";

takeSecretFromAddress();
render(<App />, document.getElementById("app") as HTMLElement);
