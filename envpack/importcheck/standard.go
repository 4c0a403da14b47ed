package importcheck

import "strings"

// A Standard says how a module belongs to the standard library of some other Python than the job's.
type Standard struct {
	// Until is the first version that lacks it, and Since the first that has it. One of them is set.
	Until, Since string
	// Successor is the standard module that has taken its place, if one has.
	Successor string
}

// Each list holds modules, some with their successors.
var (
	removedIn = map[string]string{
		"3": `urllib2:urllib.request urlparse:urllib.parse httplib:http.client cookielib:http.cookiejar Cookie:http.cookies
			robotparser:urllib.robotparser HTMLParser:html.parser htmlentitydefs:html.entities htmllib:html.parser sgmllib:html.parser
			BaseHTTPServer:http.server SimpleHTTPServer:http.server CGIHTTPServer:http.server SocketServer:socketserver
			xmlrpclib:xmlrpc.client SimpleXMLRPCServer:xmlrpc.server ConfigParser:configparser Queue:queue StringIO:io cStringIO:io
			cPickle:pickle copy_reg:copyreg __builtin__:builtins exceptions:builtins future_builtins:builtins sets:builtins
			thread:threading commands:subprocess popen2:subprocess md5:hashlib sha:hashlib anydbm:dbm whichdb:dbm dumbdbm:dbm.dumb
			gdbm:dbm.gnu repr:reprlib UserDict:collections UserList:collections UserString:collections Tkinter:tkinter
			mimetools:email rfc822:email compiler:ast new:types`,
		"3.9":  `dummy_threading:threading _dummy_thread:_thread`,
		"3.10": `parser:ast symbol:ast formatter`,
		"3.11": `binhex`,
		"3.12": `imp:importlib distutils asyncore:asyncio asynchat:asyncio smtpd`,
		"3.13": `aifc audioop cgi cgitb chunk crypt imghdr lib2to3 mailcap nis nntplib ossaudiodev pipes:shlex sndhdr spwd sunau
			telnetlib uu:base64 xdrlib`,
	}
	addedIn = map[string]string{"3.7": `dataclasses contextvars`, "3.9": `zoneinfo graphlib`, "3.11": `tomllib`, "3.14": `annotationlib compression`}
)

// standardOf returns the zero value for a name that no standard library has lost or gained.
func standardOf(module string) Standard {
	if version, successor := lookUp(removedIn, module); version != "" {
		return Standard{Until: version, Successor: successor}
	}
	version, _ := lookUp(addedIn, module)
	return Standard{Since: version}
}

func lookUp(lists map[string]string, module string) (version, successor string) {
	for version, list := range lists {
		for pair := range strings.FieldsSeq(list) {
			if name, successor, _ := strings.Cut(pair, ":"); name == module {
				return version, successor
			}
		}
	}
	return "", ""
}
