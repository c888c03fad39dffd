import { query } from "assent-sdk";
import { turnThrough } from "./query.mjs";

export default turnThrough(query, { persistSession: false });
