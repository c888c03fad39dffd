import { query } from "assent-sdk";
import { turnThrough } from "./query.mjs";

export default turnThrough(query, { allowReads: true });
